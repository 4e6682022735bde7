"""Pulls every model that the settings name."""

from myra_cli.models.pull import pull, pull_optional
from myra_cli.models.wanted import all_models
from myra_cli.output import err
from myra_cli.vllm import weights
from myra_service.errors import SetupError
from myra_service.model_cache import ModelCache
from myra_service.settings import CacheSettings


def pull_all(*, ask_again: bool) -> ModelCache:
    cache = ModelCache(CacheSettings.load().model_dir)
    warnings = []
    for model in all_models():
        if model.for_vllm:
            weights.pull(cache, model.name)
        elif not model.fallback:
            pull(cache, model.kind, model.name)
        elif reason := pull_optional(cache, model.kind, model.name, ask_again=ask_again):
            if model.required_for:
                raise SetupError(f"MYRA_REQUIRED_LANGUAGES lists {model.required_for}. {reason}")
            warnings.append(f"{model.fallback} {reason}")
    for warning in warnings:
        err.print(f"Warning: {warning}", style="yellow")
    return cache
