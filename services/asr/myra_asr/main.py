"""Loads the ASR service's models and serves them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import numpy as np
import structlog
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from myra_asr.audio import RATE
from myra_asr.engine import Engine
from myra_asr.servicer import AsrServicer
from myra_asr.settings import AsrSettings
from myra_asr.stages import Detect, Read
from myra_asr.turn_model import TurnModel
from myra_asr.vad import Vad, VadStream
from myra_asr.whisper import Whisper, load_fault
from myra_protos.asr.v1 import asr_pb2, asr_pb2_grpc
from myra_service.errors import SetupError
from myra_service.grpc_server import Service, run
from myra_service.heap import return_freed_memory
from myra_service.model_cache import VAD_MODEL, Kind, ModelCache

log = structlog.get_logger()

_WARM_UP_AUDIO = np.zeros(RATE, np.float32)


@asynccontextmanager
async def load(settings: AsrSettings) -> AsyncIterator[Service]:
    yield service(await asyncio.to_thread(load_engine, settings), settings.asr_max_streams)


def service(engine: Engine, max_streams: int) -> Service:
    add_to = partial(asr_pb2_grpc.add_AsrServicer_to_server, AsrServicer(engine, max_streams))
    return Service(asr_pb2.DESCRIPTOR.services_by_name["Asr"].full_name, add_to)


def load_engine(settings: AsrSettings) -> Engine:
    # After the small product that makes the log-mels, numpy's threads would spin on the cores that the encoder needs.
    threadpool_limits(1, "blas")
    cache = ModelCache(settings.model_dir)
    whisper = _warm_whisper(cache, settings)
    vad = Vad(cache.require(Kind.VAD, VAD_MODEL))
    VadStream(vad).feed(_WARM_UP_AUDIO)
    engine = Engine(vad, whisper, _warm_turn_model(cache, settings.turn_model))
    return_freed_memory()
    return engine


def _warm_whisper(cache: ModelCache, settings: AsrSettings) -> Whisper:
    folder = cache.require(Kind.WHISPER, settings.asr_model)
    try:
        whisper = Whisper(folder, settings)
        # A missing CUDA library shows only at the first inference. That call also compiles kernels, which differ
        # between one row and many, and a batch that does not fit in memory should fail now.
        for rows in sorted({1, whisper.max_batch}):
            encodings = whisper.encode([whisper.window.around(_WARM_UP_AUDIO)] * rows)
            whisper.detect([Detect(encoding) for encoding in encodings])
            whisper.read([Read(encoding, "en", hint=[], max_tokens=4) for encoding in encodings])
    except SetupError:
        raise
    except Exception as error:  # The tokenizer raises a plain Exception.
        raise load_fault(folder, error) from None
    log.info(
        "asr model loaded",
        window=whisper.window.name.lower(),
        threads=settings.asr_threads,
        max_batch=whisper.max_batch,
    )
    return whisper


def _warm_turn_model(cache: ModelCache, name: str | None) -> TurnModel | None:
    if name is None:
        return None
    path = cache.find(Kind.TURN, name)
    if path is None:
        log.warning(
            f"The turn model {name} is not in {cache.root}, so the text alone decides when to answer. "
            "Run `myra-voice models pull`, or set MYRA_TURN_MODEL=none."
        )
        return None
    model = TurnModel(path)
    model.probability(_WARM_UP_AUDIO)
    return model


def main() -> None:
    settings = AsrSettings.load()
    run("asr", settings, load(settings))
