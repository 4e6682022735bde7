"""The internal `/metrics` port."""

from prometheus_client import start_http_server

from myra_service.ports import listen
from myra_service.settings import ProcessSettings

LATENCY_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)


def serve_metrics(settings: ProcessSettings) -> None:
    if settings.metrics_port is not None:
        listen(settings.host, settings.metrics_port, "MYRA_METRICS_PORT").close()
        start_http_server(settings.metrics_port, settings.host)
