"""Serves one gRPC service with standard health and reflection, until it is drained or stopped."""

import asyncio
import math
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from myra_service.drain import drainable
from myra_service.grpc_options import SERVER_OPTIONS
from myra_service.logs import REQUEST_ID_KEY, configure_logs
from myra_service.metrics import DRAINING, serve_metrics
from myra_service.ports import address, listen
from myra_service.settings import ServiceSettings

log = structlog.get_logger()

# The health check of this name says only that the event loop runs: a restart would not mend a server behind this one.
LIVENESS = "liveness"


@dataclass(frozen=True)
class Service:
    """A service whose models are loaded and have answered a real request."""

    full_name: str
    add_to: Callable[[grpc.aio.Server], None]
    # For a service that depends on another server: yields whether it can serve, now and again.
    availability: Callable[[], AsyncIterator[bool]] | None = None


def follow_request(context: "grpc.aio.ServicerContext[Any, Any]") -> None:
    """Puts the caller's request id on every log line of this call."""
    for key, value in context.invocation_metadata() or ():
        if key == REQUEST_ID_KEY:
            structlog.contextvars.bind_contextvars(request_id=value)


@asynccontextmanager
async def serving(service: Service, host: str = "127.0.0.1", port: int = 0, drain_s: float = 0) -> AsyncIterator[int]:
    """Serves for the length of the block, and gives the port."""
    server = grpc.aio.server(options=SERVER_OPTIONS)
    service.add_to(server)
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    async def report(available: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if available else health_pb2.HealthCheckResponse.NOT_SERVING
        for name in ("", service.full_name):
            await checks.set(name, status)

    async def watch() -> None:
        if service.availability is not None:
            async for available in service.availability():
                await report(available)

    async def drain() -> None:
        # Reporting bad health would not do: only a connection that ends makes a client look for a replacement.
        log.info("draining")
        DRAINING.set(1)
        await server.stop(math.inf)

    port = server.add_insecure_port(address(host, port))
    await checks.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
    await report(True)
    async with drainable(host, port, drain):
        await server.start()
        watcher = asyncio.create_task(watch())
        try:
            yield port
        finally:
            watcher.cancel()
            await server.stop(drain_s)
            await asyncio.wait([watcher])


def run(process: str, settings: ServiceSettings, load: AbstractAsyncContextManager[Service]) -> None:
    """Loads the service and serves it until SIGTERM or SIGINT. The port opens only once it can answer."""

    async def main() -> None:
        serve_metrics(settings)
        async with load as service:
            stop = asyncio.Event()
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            async with serving(service, settings.host, settings.port, settings.drain_s):
                log.info("ready", port=settings.port)
                await stop.wait()
                log.info("stopping")

    configure_logs(process, settings.log_level)
    listen(settings.host, settings.port).close()  # Fail before the models take their time to load.
    asyncio.run(main())
