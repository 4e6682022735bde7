import contextlib

import pytest

from myra_service.grpc_server import serving
from tests.gateway.openai_audio.scene import FileAsr, sdk, tone


@pytest.fixture
async def start(start_gateway):
    """Gives a gateway, with its `asrs`, and the SDK's `audio` for it."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(limits=None, backends=1):
            asrs = [FileAsr() for _ in range(backends)]
            ports = [await stack.enter_async_context(serving(asr.service)) for asr in asrs]
            gateway = await start_gateway(limits, asr_addresses=[f"127.0.0.1:{port}" for port in ports])
            gateway.asr, gateway.asrs = asrs[0], asrs
            gateway.tts.clip = lambda _: tone(1.5, 24000).tobytes()
            return gateway, (await stack.enter_async_context(sdk(gateway.url, gateway.token))).audio

        yield start
