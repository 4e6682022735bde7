import pytest


@pytest.fixture(scope="package", autouse=True)
def _models(vad_path, whisper_path, llm_path, voice_path):
    """Fetched outside any test's time limit."""


@pytest.fixture(scope="module")
def stack(real_stack):
    return real_stack
