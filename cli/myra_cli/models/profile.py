"""Pulls every model that the settings name."""

from myra_asr.settings import AsrSettings
from myra_cli.models.pull import pull, pull_optional
from myra_cli.output import err
from myra_cli.vllm import weights
from myra_cli.vllm.settings import VllmSettings
from myra_llm.settings import LlmSettings
from myra_service.errors import SetupError
from myra_service.model_cache import VAD_MODEL, Kind, ModelCache
from myra_tts.settings import TtsSettings


def pull_all(*, ask_again: bool) -> ModelCache:
    asr, tts, llm = AsrSettings.load(), TtsSettings.load(), LlmSettings.load()
    cache = ModelCache(asr.model_dir)
    pull(cache, Kind.VAD, VAD_MODEL)
    pull(cache, Kind.WHISPER, asr.asr_model)
    if (vllm := VllmSettings.load()).is_wanted:
        weights.pull(cache, vllm.llm_model)
    elif llm.llm_model and not llm.llm_url:
        pull(cache, Kind.LLM, llm.llm_model)

    warnings = []
    for language, voice in tts.tts_voices.items():
        if reason := pull_optional(cache, Kind.VOICE, voice, ask_again=ask_again):
            if language in tts.required_languages:
                raise SetupError(f"MYRA_REQUIRED_LANGUAGES lists {language}. {reason}")
            warnings.append(f"Answers in {language} will be stored but not spoken. {reason}")
    if asr.turn_model and (reason := pull_optional(cache, Kind.TURN, asr.turn_model, ask_again=ask_again)):
        warnings.append(f"When to answer will be judged from the text alone. {reason}")
    for warning in warnings:
        err.print(f"Warning: {warning}", style="yellow")
    return cache
