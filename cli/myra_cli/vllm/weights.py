"""vLLM's weights, as a plain folder in the model cache, so that vLLM itself never asks the hub."""

import os
import sys
from fnmatch import fnmatch
from pathlib import Path

from myra_cli import extras
from myra_cli.models.pull import scratch_folder
from myra_service.errors import SetupError, first_line
from myra_service.model_cache import Kind, ModelCache, local_path

_SETTINGS_FILES = ("*.json", "*.txt", "*.model", "*.model.v*", "*.jinja", "*.tiktoken")
# Mistral's repositories hold the weights twice. This is vLLM's own order of preference.
_WEIGHT_FILES = ("consolidated*.safetensors", "*.safetensors", "pytorch_model*.bin")


def folder(cache: ModelCache, name: str) -> Path:
    return local_path(name) or cache.root / "vllm" / cache.entry(Kind.LLM, name).name


def pull(cache: ModelCache, name: str) -> None:
    """Whole or not at all. An interrupted download goes on from the files that it has."""
    entry = folder(cache, name)
    if entry.is_dir():
        return
    if local_path(name):
        raise SetupError(f"The LLM model {entry} is not a folder. Check MYRA_LLM_MODEL.")
    extras.require("convert")
    import huggingface_hub as hub
    from filelock import FileLock

    repository, _, revision = name.partition("@")
    scratch = scratch_folder(cache, entry)
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{scratch}.lock"):
            if entry.is_dir():  # Another process held the lock, and fetched it.
                return
            print(f"Fetching the LLM model {name}", file=sys.stderr)
            for file in _model_files(hub.list_repo_files(repository, revision=revision or None)):
                path = hub.hf_hub_download(repository, file, revision=revision or None, local_dir=scratch)
                with Path(path).open("rb") as written:
                    os.fsync(written.fileno())
            scratch.rename(entry)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the disk's.
        raise SetupError(
            f"The LLM model {name} cannot be had: {first_line(error)}. Check MYRA_LLM_MODEL, the network, "
            f"HF_TOKEN and the space in {cache.root}, then run `myra-voice models pull --profile gpu`."
        ) from None


def _model_files(listing: list[str]) -> list[str]:
    files = [file for file in listing if "/" not in file]
    for pattern in _WEIGHT_FILES:
        if weights := [file for file in files if fnmatch(file, pattern)]:
            kept = [file for file in files if any(fnmatch(file, each) for each in _SETTINGS_FILES)]
            # The index of another format names files that are not fetched.
            return [file for file in kept if ".index." not in file or fnmatch(file, f"{pattern}.index.json")] + weights
    raise ValueError("it holds no weights that vLLM reads")
