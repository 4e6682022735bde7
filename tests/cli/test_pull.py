"""The model cache holds whole models or none."""

import json
import signal
import subprocess

import psutil
import pytest

from myra_cli.models import sources
from myra_cli.models.pull import pull, pull_all, pull_optional
from myra_service.errors import SetupError
from myra_service.model_cache import Kind, ModelCache
from tests.llm.tiny_model import tiny_model
from tests.support.stack import COMMAND, environment, failure, is_gone, run, wait_for

VOICE = "de_DE-thorsten-medium"


@pytest.fixture
def hub(monkeypatch):
    """Serves a small file under any name, or raises what `faults` holds for it."""

    def download(repository, file, revision, local_dir):
        download.asked.append((repository, file, revision))
        if fault := download.faults.get(file.rpartition(".")[2]):
            raise fault
        path = local_dir / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file)
        return path

    download.asked, download.faults = [], {}
    monkeypatch.setattr(sources, "hf_hub_download", download)
    return download


def test_an_interrupted_download_leaves_no_entry_and_the_next_pull_completes(tmp_path, hub):
    cache = ModelCache(tmp_path)
    hub.faults["onnx"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        pull_optional(cache, Kind.VOICE, VOICE, ask_again=False)
    assert not cache.entry(Kind.VOICE, VOICE).exists()
    hub.faults.clear()
    assert pull_optional(cache, Kind.VOICE, VOICE, ask_again=False) is None
    assert cache.find(Kind.VOICE, VOICE).read_text() == f"de/de_DE/thorsten/medium/{VOICE}.onnx"


def test_a_refused_voice_is_asked_for_again_only_on_request(tmp_path, hub):
    cache = ModelCache(tmp_path)
    hub.faults["json"] = ConnectionError("no route")
    reason = pull_optional(cache, Kind.VOICE, VOICE, ask_again=False)
    assert f"{VOICE} cannot be had: no route" in reason
    hub.faults.clear()
    assert pull_optional(cache, Kind.VOICE, VOICE, ask_again=False) == reason
    assert len(hub.asked) == 1
    assert pull_optional(cache, Kind.VOICE, VOICE, ask_again=True) is None


def test_a_revision_can_be_pinned(tmp_path, hub):
    cache = ModelCache(tmp_path)
    assert pull(cache, Kind.VOICE, f"{VOICE}@v1.0.0") != pull(cache, Kind.VOICE, VOICE)
    assert [revision for *_, revision in hub.asked] == ["v1.0.0", "v1.0.0", None, None]


def test_a_model_in_ctranslate2s_format_is_taken_as_it_is(tmp_path, hub, monkeypatch):
    listing = ["README.md", "config.json", "model.bin", "tokenizer.json", "onnx/config.json"]
    monkeypatch.setattr(sources, "list_repo_files", lambda *_, **__: listing)
    folder = pull(ModelCache(tmp_path), Kind.WHISPER, "makers/ready")
    assert sorted(file.name for file in folder.iterdir()) == ["config.json", "model.bin", "tokenizer.json"]
    assert pull(ModelCache(tmp_path / "other"), Kind.WHISPER, str(folder)) == folder


def test_vllms_weights_come_once_in_one_format_and_whole(tmp_path, hub, monkeypatch):
    wanted = ["config.json", "consolidated.safetensors", "params.json", "tekken.json"]
    listing = [*wanted, "README.md", "model-1-of-2.safetensors", "model.safetensors.index.json", "onnx/config.json"]
    monkeypatch.setattr(sources, "list_repo_files", lambda *_, **__: listing)
    cache, name = ModelCache(tmp_path), "maker/model@v1"
    hub.faults["safetensors"] = OSError("No space left")
    with pytest.raises(SetupError, match="No space left"):
        pull(cache, Kind.VLLM, name)
    assert cache.find(Kind.VLLM, name) is None
    hub.faults.clear()
    folder = pull(cache, Kind.VLLM, name)
    listing.clear()
    assert pull(cache, Kind.VLLM, name) == folder
    assert sorted(file.name for file in folder.iterdir()) == wanted
    assert {(repository, revision) for repository, _, revision in hub.asked} == {("maker/model", "v1")}


@pytest.fixture
def tiny_llm(tmp_path):
    return tiny_model(tmp_path / "tiny")


@pytest.mark.parametrize(
    ("wanted", "files"),
    [
        ("", {"model.gguf": "M-Q4_K_M.gguf"}),
        (":q8_0@v1", {"model.gguf": "M-Q8_0.gguf"}),
        (":M-UD-Q8_0.gguf", {"model.gguf": "M-UD-Q8_0.gguf"}),
        (":F16", {f"model-0000{part}-of-00002.gguf": f"big/M-F16-0000{part}-of-00002.gguf" for part in (1, 2)}),
    ],
)
def test_a_gguf_on_the_hub_is_taken_as_it_is(tmp_path, hub, monkeypatch, wanted, files):
    listing = ["README.md", "M-UD-Q8_0.gguf", "M-Q8_0.gguf", "M-Q4_K_M.gguf", "M-BF16.gguf", "mmproj-F16.gguf"]
    listing += ["big/M-F16-00002-of-00002.gguf", "big/M-F16-00001-of-00002.gguf"]
    monkeypatch.setattr(sources, "list_repo_files", lambda *_, **__: listing)
    path = pull(ModelCache(tmp_path), Kind.GGUF, f"maker/M-GGUF{wanted}")
    assert {file.name: file.read_text() for file in path.parent.iterdir()} == files
    assert path.name == min(files)
    assert {repository for repository, *_ in hub.asked} == {"maker/M-GGUF"}
    assert pull(ModelCache(tmp_path / "other"), Kind.GGUF, str(path)) == path
    with pytest.raises(SetupError, match=r"no GGUF for Q2_K .* M-Q8_0\.gguf"):
        pull(ModelCache(tmp_path), Kind.GGUF, "maker/M-GGUF:Q2_K")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "qwen3"}, "it is a qwen3 model"),
        ({"bos_token": "<s>"}, "CTranslate2"),
        ({"model_type": "granitemoehybrid", "layer_types": ["mamba"]}, "layers other than full attention"),
        ({"model_type": "llama"}, "tokenizer.json is missing or of another family"),
    ],
)
def test_another_language_model_is_told_how_to_go_on_before_any_weights_come(tmp_path, monkeypatch, config, cause):
    asked = []

    def download(repository, file, revision, local_dir):
        asked.append(file)
        (tmp_path / file).write_text(json.dumps(config))
        return tmp_path / file

    monkeypatch.setattr(sources, "hf_hub_download", download)
    monkeypatch.setattr(sources, "list_repo_files", lambda *_, **__: ["config.json", "model.bin", "model.safetensors"])
    monkeypatch.setenv("MYRA_MODEL_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("MYRA_ASR_MODEL", "maker/ears")
    monkeypatch.setenv("MYRA_TTS_VOICES", "{}")
    for name in ("maker/other", str(tmp_path)):
        monkeypatch.setenv("MYRA_LLM_MODEL", name)
        with pytest.raises(SetupError, match=f"{cause}.* set MYRA_LLM_MODEL to a GGUF"):
            pull_all(ask_again=False)
    assert asked == ["config.json"]
    assert cause in sources.why_not_runnable(str(tmp_path))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_conversion_leaves_no_entry_and_no_process(tmp_path, tiny_llm, whisper_path, voice_path, how):
    cache = ModelCache(tmp_path / "cache")
    variables = {"MYRA_MODEL_DIR": cache.root, "MYRA_ASR_MODEL": whisper_path, "MYRA_LLM_MODEL": tiny_llm}
    variables["MYRA_TTS_VOICES"] = "{}"
    with subprocess.Popen([COMMAND, "models", "pull"], env=environment(**variables)) as first:
        children = psutil.Process(first.pid).children
        wait_for(lambda: any("myra_cli.models.convert" in child.cmdline() for child in children()))
        [converter] = children()
        first.send_signal(how)
    wait_for(lambda: is_gone(converter))
    assert first.returncode != 0
    assert cache.find(Kind.GGUF, str(tiny_llm)) is None
    assert run("models", "pull", **variables).returncode == 0
    assert cache.find(Kind.GGUF, str(tiny_llm)).read_bytes().startswith(b"GGUF")
    assert [path for path in (cache.root / ".unfinished").iterdir() if path.suffix != ".lock"] == []


def test_a_model_of_the_wrong_kind(tmp_path, tiny_llm):
    with pytest.raises(SetupError, match=r"it is a llama model\)\. Check MYRA_ASR_MODEL"):
        pull(ModelCache(tmp_path / "cache"), Kind.WHISPER, str(tiny_llm))


def test_serve_says_how_to_get_a_model_that_is_not_there(tmp_path):
    assert "myra-voice models pull" in failure(run("serve", "llm", MYRA_MODEL_DIR=tmp_path))
