"""Fills the cache from another one, with no network."""

import shutil
from functools import partial
from pathlib import Path

from myra_cli.models.entry import fill, refusal_file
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
                fill(cache, model.kind, model.name, partial(_copy, model, source))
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


def _copy(model: Model, source: ModelCache, target: Path) -> None:
    err.print(f"Copying the {model}")
    for file in filter(Path.is_file, source.entry(model.kind, model.name).iterdir()):
        shutil.copyfile(file, target / file.name)
