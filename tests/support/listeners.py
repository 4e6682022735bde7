"""A further port of a test's gateway, which speaks TLS."""

import asyncio
import contextlib
import socket

from tests.support.gateway import PromptServer


@contextlib.asynccontextmanager
async def tls_port(gateway, certificate, port=0):
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = PromptServer(gateway.resources)
        server.config, server._certificates = gateway.server.config, {listener: certificate}
        serving = asyncio.create_task(server._serve([listener]))
        try:
            yield listener.getsockname()[1]
        finally:
            server.stopping.set()
            await serving
