import functools

import pytest

from myra_asr.inference import Inference
from myra_asr.parakeet.engine import ParakeetEngine
from myra_asr.settings import AsrSettings
from myra_asr.turn_model import TurnModel
from myra_asr.vad import Vad
from myra_asr.whisper.engine import WhisperEngine
from myra_asr.whisper.model import Whisper
from tests.asr.calls import served
from tests.support import models
from tests.support.speech import spoken


@pytest.fixture(scope="session")
def settings(whisper_path, vad_path):
    return AsrSettings(asr_model=models.WHISPER, asr_threads=1)


@pytest.fixture(scope="session")
def whisper(whisper_path, settings):
    return Whisper(whisper_path, settings)


@pytest.fixture(scope="session")
def parakeet(parakeet_path):
    return ParakeetEngine(parakeet_path, threads=1, max_batch=4)


@pytest.fixture(scope="session")
def vad(vad_path):
    return Vad(vad_path)


@pytest.fixture(scope="session")
def turn_model(turn_model_path):
    return TurnModel(turn_model_path)


@pytest.fixture
async def asr(vad, whisper):
    async with served(Inference(vad, WhisperEngine(whisper), None)) as client:
        yield client


@pytest.fixture(params=["whisper", "parakeet"])
def engine(request):
    model = request.getfixturevalue(request.param)
    return WhisperEngine(model) if request.param == "whisper" else model


@pytest.fixture
async def either_asr(vad, engine):
    async with served(Inference(vad, engine, None)) as client:
        yield client


@pytest.fixture(scope="session")
def say(voice_path):
    return functools.partial(spoken, voice_path)
