import pytest

from myra_tts.voice import Voice


@pytest.fixture(scope="session")
def voice(voice_path):
    return Voice.load(voice_path, threads=1)
