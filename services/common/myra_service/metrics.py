"""The internal `/metrics` port, and what every process reports there."""

import asyncio

from prometheus_client import Gauge, start_http_server

from myra_service.ports import listen
from myra_service.settings import ProcessSettings

LATENCY_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)

DRAINING = Gauge("myra_draining", "1 once the process has been taken out of service.")
_TASKS = Gauge("myra_asyncio_tasks", "Tasks on the event loop. With no work open, it stays level.")


def serve_metrics(settings: ProcessSettings) -> None:
    """Call it on the process's event loop."""
    if settings.metrics_port is not None:
        loop = asyncio.get_running_loop()
        _TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))
        listen(settings.host, settings.metrics_port, "MYRA_METRICS_PORT").close()
        start_http_server(settings.metrics_port, settings.host)
