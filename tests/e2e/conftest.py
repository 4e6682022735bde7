import pytest

from tests.support.stack import running_stack


@pytest.fixture(scope="package", autouse=True)
def _models(vad_path, whisper_path, llm_path, voice_path):
    """Fetched outside any test's time limit."""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, turn_model_path):
    with running_stack(tmp_path_factory.mktemp("stack"), MYRA_TURN_MODEL=turn_model_path) as stack:
        yield stack
