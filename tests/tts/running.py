"""The real TTS service on a loopback port."""

from contextlib import asynccontextmanager

import grpc

from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.grpc_server import serving
from myra_tts.main import load
from myra_tts.settings import TtsSettings


@asynccontextmanager
async def tts_channel(**settings):
    async with (
        load(TtsSettings(**settings)) as service,
        serving(service) as port,
        grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel,
    ):
        yield channel
