"""Fills the cache from where the models are published."""

import os
from functools import partial
from pathlib import Path

from myra_cli import extras
from myra_cli.models.entry import fill, refusal_file
from myra_cli.models.wanted import all_models
from myra_cli.output import err
from myra_llm.settings import BUILT_IN_MODELS
from myra_service.errors import SetupError
from myra_service.model_cache import Kind, ModelCache, local_path
from myra_service.settings import CacheSettings


def pull_all(*, ask_again: bool) -> ModelCache:
    cache = ModelCache(CacheSettings.load().model_dir)
    warnings = []
    for model in all_models():
        if not model.fallback:
            pull(cache, model.kind, model.name)
        elif reason := pull_optional(cache, model.kind, model.name, ask_again=ask_again):
            if model.required_for:
                raise SetupError(f"MYRA_REQUIRED_LANGUAGES lists {model.required_for}. {reason}")
            warnings.append(f"{model.fallback} {reason}")
    for warning in warnings:
        err.print(f"Warning: {warning}", style="yellow")
    return cache


def pull(cache: ModelCache, kind: Kind, name: str) -> Path:
    """Gives what `ModelCache.find` gives. A model that is already there costs no network call and no write."""
    if cache.find(kind, name) is None:
        extras.require("convert")
        try:
            fill(cache, kind, name, partial(_fetch, kind, name))
        except OSError as error:
            raise SetupError(
                f"Cannot write to the model cache {cache.root}: {error.strerror}. Mend that, or set MYRA_MODEL_DIR."
            ) from None
    return cache.require(kind, name)


def pull_optional(cache: ModelCache, kind: Kind, name: str, *, ask_again: bool) -> str | None:
    """Gives the reason if the model cannot be had. That is remembered, so that later starts need no network."""
    if cache.find(kind, name) is not None:
        return None
    refusal = refusal_file(cache, kind, name)
    if refusal.exists() and not ask_again:
        return refusal.read_text(encoding="utf-8")
    try:
        pull(cache, kind, name)
    except SetupError as error:
        if os.access(refusal.parent, os.W_OK):
            refusal.write_text(str(error), encoding="utf-8")
        return str(error)
    refusal.unlink(missing_ok=True)
    return None


def _fetch(kind: Kind, name: str, target: Path) -> None:
    # Imported here, so that a start from a full cache needs none of the `convert` extra.
    from myra_cli.models.sources import Unavailable, fetch

    err.print(f"Fetching the {kind.label} {name}")
    try:
        fetch(kind, name, target.with_name("downloads"), target)
    except Unavailable as cause:
        again = "" if local_path(name) else " and the network, then run `myra-voice models pull` with the same profile"
        others = f" {BUILT_IN_MODELS}" if kind is Kind.GGUF else ""
        raise SetupError(
            f"The {kind.label} {name} cannot be had: {cause}. Check {kind.setting}{again}.{others}"
        ) from None
