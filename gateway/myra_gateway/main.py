"""Runs the gateway."""

import contextlib
import signal
import socket

import structlog
import uvicorn
import uvloop

from myra_gateway.app import create_app, open_resources
from myra_gateway.pure.limits import Limits
from myra_gateway.session import Resources
from myra_gateway.settings import GatewaySettings
from myra_gateway.wires.http.counting import counting_responses
from myra_gateway.wires.http.socket import AudioSocketProtocol
from myra_service.drain import drainable
from myra_service.heap import calm_the_collector
from myra_service.logs import configure_logs
from myra_service.metrics import serve_metrics
from myra_service.ports import listen

log = structlog.get_logger()


class Server(uvicorn.Server):
    def __init__(self, resources: Resources) -> None:
        config = uvicorn.Config(
            counting_responses(create_app(resources)),
            interface="asgi3",
            lifespan="off",
            log_config=None,
            # An access log would hold what people search for.
            access_log=False,
            server_header=False,
            ws=AudioSocketProtocol,
            ws_max_size=resources.limits.message_bytes,
            # Neither PCM nor MP3 is worth the processor time.
            ws_per_message_deflate=False,
            # A dead client is found by the idle timeout; pings would end a slow reader before its answer's budget.
            ws_ping_interval=None,
            # Longer than a proxy keeps an idle connection, or it may send on one that is closing, and answer 502.
            timeout_keep_alive=120,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._resources = resources

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would close every socket with 1012 at once, before its last words were stored.
        log.info("stopping")
        await self._resources.streams.close_all()
        await self._resources.runs.close()
        await super().shutdown(sockets)


def main() -> None:
    settings = GatewaySettings.load()
    configure_logs("gateway", settings.log_level)

    async def serve(listener: socket.socket) -> None:
        serve_metrics(settings)
        async with (
            open_resources(settings, Limits()) as resources,
            drainable(settings.host, settings.port, resources.streams.drain),
        ):
            server = Server(resources)
            # uvicorn raises the signal again once it has stopped, which would skip closing the database.
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: setattr(server, "should_exit", True))
            calm_the_collector()
            log.info("ready", port=settings.port)
            await server.serve([listener])

    with contextlib.closing(listen(settings.host, settings.port)) as listener:
        uvloop.run(serve(listener))
