import subprocess
import sys

import pytest

from myra_llm.settings import LlmSettings
from myra_service.errors import SetupError
from tests.llm.running import setup_error
from tests.support import models


async def test_neither_a_model_nor_a_url():
    error = await setup_error()
    assert "MYRA_LLM_URL" in error
    assert "MYRA_LLM_MODEL" in error


async def test_a_model_that_is_not_cached():
    assert "models pull" in await setup_error(llm_model="nobody/nothing")


async def test_a_gpu_that_llama_cpp_cannot_use(llm_path):
    assert "CPU only" in await setup_error(llm_model=models.LLM, llm_device="cuda")


@pytest.mark.parametrize(
    ("length", "cause"), [(2, "not a GGUF file"), (100_000, "its header is damaged"), (3_000_000, "it is cut short")]
)
async def test_a_broken_file_is_one_line(llm_path, tmp_path, length, cause):
    with llm_path.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(length))
    assert cause in await setup_error(llm_model=str(tmp_path / "cut.gguf"))


async def test_a_ctranslate2_folder_is_told_how_to_go_on(tmp_path):
    (tmp_path / "model.bin").touch()
    assert "set MYRA_LLM_MODEL to a GGUF" in await setup_error(llm_model=str(tmp_path))


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("MYRA_LLM_URL", "127.0.0.1:8000/v1"),
        ("MYRA_LLM_URL", "ftp://127.0.0.1/v1"),
        ("MYRA_LLM_URL", "http://127.0.0.1:8000"),
        ("MYRA_LLM_URL", "http://v1"),
        ("MYRA_LLM_URL", "http://127.0.0.1/v1/chat/completions"),
        ("MYRA_LLM_URL", "http://127.0.0.1/x?secret=/v1"),
        ("MYRA_LLM_URL", "http://me:secret@127.0.0.1/v1"),
        ("MYRA_LLM_API_KEY", "secret\nü"),
        ("MYRA_LLM_TEMPERATURE", "nan"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SetupError, match=variable) as error:
        LlmSettings.load()
    assert "secret" not in str(error.value)


def test_a_trailing_slash_and_line_break_are_forgiven():
    settings = LlmSettings(llm_url="http://[::1]:8000/llm/v1/", llm_api_key="secret\n")
    assert (settings.llm_url, settings.llm_api_key.get_secret_value()) == ("http://[::1]:8000/llm/v1", "secret")
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("settings", "numpy grpc httpx"), ("main", "xllamacpp numpy torch transformers")],
)
def test_imports_stay_light(module, heavy):
    script = f"import sys, myra_llm.{module}; print(*sys.modules)"
    assert not set(heavy.split()) & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
