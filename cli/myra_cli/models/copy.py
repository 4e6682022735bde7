"""Fills the cache from another one, with no network."""

import fcntl
import os
import shutil
from pathlib import Path

from myra_cli.models.pull import refusal_file, scratch_folder
from myra_cli.models.wanted import Model, all_models
from myra_cli.output import err
from myra_service.errors import SetupError, first_line
from myra_service.model_cache import ModelCache
from myra_service.settings import CacheSettings


def copy_all(folder: Path) -> ModelCache:
    source, cache = ModelCache(folder), ModelCache(CacheSettings.load().model_dir)
    try:
        for model in all_models():
            if model.is_in(cache):
                continue
            refusal = refusal_file(cache, model.kind, model.name)
            if model.is_in(source):
                _copy(model, source, cache)
                refusal.unlink(missing_ok=True)
                continue
            reason = f"The {model} is not in {folder}. Fill that with `myra-voice models pull` and the same settings."
            if model.is_needed:
                raise SetupError(reason)
            refusal.parent.mkdir(parents=True, exist_ok=True)
            refusal.write_text(reason, encoding="utf-8")
            err.print(f"Warning: {model.fallback} {reason}", style="yellow")
    except OSError as error:
        raise SetupError(
            f"Cannot copy from {folder} to {cache.root}: {first_line(error)}. Check their space and permissions."
        ) from None
    return cache


def _copy(model: Model, source: ModelCache, cache: ModelCache) -> None:
    """Whole or not at all, under the lock that a pull of the same model takes."""
    entry = model.entry(cache)
    scratch = scratch_folder(cache, entry)
    for folder in (entry.parent, scratch.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with Path(f"{scratch}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if model.is_in(cache):
            return
        err.print(f"Copying the {model}")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        for file in filter(Path.is_file, model.entry(source).iterdir()):
            with shutil.copyfile(file, scratch / file.name).open("rb") as written:
                os.fsync(written.fileno())
        shutil.rmtree(entry, ignore_errors=True)  # What is left of an entry whose model file was deleted.
        scratch.rename(entry)
