"""Where each kind of model comes from. A name on the hub may end in `@REVISION`."""

import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from importlib.metadata import distribution
from pathlib import Path

from huggingface_hub import hf_hub_download, list_repo_files
from huggingface_hub.errors import HfHubHTTPError

from myra_service.errors import first_line
from myra_service.model_cache import Kind, local_path

_VOICE_REPOSITORY = "rhasspy/piper-voices"
_VOICE_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>[^-]+)-(?P<quality>\w+)")
_TURN_FILE = "smart-turn-v3.2-cpu.onnx"
_SETTINGS_FILES = ("*.json", "*.txt", "*.model", "*.model.v*", "*.jinja", "*.tiktoken")
# In order of preference; a repository often holds the same weights in several formats.
_WEIGHT_FILES = ("model.bin", "model*.safetensors", "pytorch_model*.bin")
_VLLM_WEIGHT_FILES = ("consolidated*.safetensors", "*.safetensors", "pytorch_model*.bin")


class Unavailable(Exception):
    """The model cannot be had. The message is the cause, as a clause."""


def fetch(kind: Kind, name: str, downloads: Path, target: Path) -> None:
    """Puts the model's files into `target`. `downloads` is scratch space that outlives an interruption."""
    local = local_path(name)
    if local and not local.exists():
        raise Unavailable(f"{local} does not exist")
    plain_name, _, revision = name.partition("@")

    def download(repository: str, file: str) -> Path:
        return Path(hf_hub_download(repository, file, revision=revision or None, local_dir=downloads))

    try:
        match kind:
            case Kind.VAD:
                # Found through the package's metadata, because importing it would load torch.
                packaged = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
                shutil.copyfile(str(packaged), target / kind.main_file)
            case Kind.VOICE | Kind.TURN if local:
                raise Unavailable(f"{local} is not an ONNX file")
            case Kind.TURN:
                download(plain_name, _TURN_FILE).rename(target / kind.main_file)
            case Kind.VOICE:
                file = _voice_file(plain_name)
                for suffix in (".json", ""):
                    shutil.copyfile(download(_VOICE_REPOSITORY, file + suffix), target / (kind.main_file + suffix))
            case Kind.WHISPER | Kind.PARAKEET | Kind.LLM if local:
                _convert(kind, local, target)
            case Kind.VLLM if local:
                raise Unavailable(f"{local} is not a folder")
            case Kind.WHISPER | Kind.PARAKEET | Kind.LLM | Kind.VLLM:
                names = _model_files(kind, list_repo_files(plain_name, revision=revision or None))
                files = [download(plain_name, file) for file in names]
                if kind is Kind.VLLM or kind.main_file in names:
                    for path in files:
                        path.rename(target / path.name)
                else:
                    _convert(kind, downloads, target)
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(_cause(error)) from error


def _voice_file(name: str) -> str:
    parts = _VOICE_NAME.fullmatch(name)
    if parts is None:
        raise Unavailable("that is neither a path nor a Piper name such as en_US-ljspeech-medium")
    return "/".join([*parts.group("language", "locale", "speaker", "quality"), f"{name}.onnx"])


def _model_files(kind: Kind, listing: list[str]) -> list[str]:
    files = [file for file in listing if "/" not in file]
    settings = [file for file in files if any(fnmatch(file, pattern) for pattern in _SETTINGS_FILES)]
    for pattern in _VLLM_WEIGHT_FILES if kind is Kind.VLLM else _WEIGHT_FILES:
        if weights := [file for file in files if fnmatch(file, pattern)]:
            # The index of another format names files that are not fetched.
            kept = [file for file in settings if ".index." not in file or fnmatch(file, f"{pattern}.index.json")]
            return kept + weights
    raise Unavailable("it holds no weights in a format that is known here")


def _convert(kind: Kind, source: Path, target: Path) -> None:
    lifeline, held = os.pipe()
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "myra_cli.models.convert", kind.name.lower(), source, target],
            stdin=lifeline,
            stdout=sys.__stderr__,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
    finally:
        os.close(lifeline)
        os.close(held)
    if child.returncode < 0:
        raise Unavailable(f"its conversion was killed by signal {-child.returncode}, perhaps for lack of memory")
    if child.returncode:
        raise Unavailable(f"it cannot be converted ({child.stderr.strip().splitlines()[-1]})")


def _cause(error: Exception) -> str:
    # For a single file, the hub's client wraps a refusal in a general "check your connection".
    for link in (error, error.__cause__):
        if isinstance(link, HfHubHTTPError):
            status = link.response.status_code
            return f"the hub answered {status}" + ", and a gated model needs HF_TOKEN" * (status == 401)
    return first_line(error.__cause__ or error)
