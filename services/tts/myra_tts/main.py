"""The TTS process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from myra_protos.tts.v1 import tts_pb2, tts_pb2_grpc
from myra_service.grpc_server import Service, run
from myra_tts.catalogue import Catalogue
from myra_tts.servicer import TtsServicer
from myra_tts.settings import TtsSettings


@asynccontextmanager
async def load(settings: TtsSettings) -> AsyncIterator[Service]:
    catalogue = await asyncio.to_thread(Catalogue.load, settings)
    servicer = TtsServicer(catalogue, settings.tts_workers, settings.tts_capacity)
    for voice in catalogue.voices.values():
        async for _ in servicer.synthesize(voice, tts_pb2.SynthesizeRequest(text="Hello.")):
            pass
    yield Service(
        tts_pb2.DESCRIPTOR.services_by_name["Tts"].full_name, partial(tts_pb2_grpc.add_TtsServicer_to_server, servicer)
    )


def main() -> None:
    settings = TtsSettings.load()
    run("tts", settings, load(settings))
