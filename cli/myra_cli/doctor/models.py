"""Whether each model is there, and what would serve the language model."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from myra_asr.settings import AsrSettings
from myra_cli import extras
from myra_cli.doctor.findings import Finding, Verdict, attempt
from myra_cli.profiles import Profile
from myra_cli.vllm import install, weights
from myra_cli.vllm.settings import VllmSettings
from myra_llm.settings import LlmSettings
from myra_service.model_cache import VAD_MODEL, Kind, ModelCache, local_path
from myra_tts.settings import TtsSettings


def models(profile: Profile, is_cache_writable: bool) -> Iterator[Finding]:
    asr, tts, llm, vllm = AsrSettings.load(), TtsSettings.load(), LlmSettings.load(), VllmSettings.load()
    cache, pull = ModelCache(asr.model_dir), f"`myra-voice models pull --profile {profile}`"

    def needed(kind: Kind, name: str, found: Path | None) -> Finding:
        if found:
            return Finding(Verdict.OK, kind.label, name)
        if (local := local_path(name)) and not local.is_dir():
            return Finding(Verdict.FAULT, kind.label, f"{local} is not a folder. Check {kind.setting}.")
        missing = f"{name} is not in {cache.root}"
        if not is_cache_writable:
            return Finding(Verdict.FAULT, kind.label, f"{missing}, which is read-only. Set MYRA_MODEL_DIR.")
        if (means := attempt(kind.label, lambda: extras.require("convert"))).verdict is Verdict.FAULT:
            return Finding(Verdict.FAULT, kind.label, f"{missing}, and cannot be fetched. {means.text}")
        return Finding(Verdict.WARN, kind.label, f"{missing}. `up` will fetch it; to do so now, run {pull}.")

    def optional(subject: str, kind: Kind, name: str, verdict: Verdict, loss: str) -> Finding:
        if cache.find(kind, name):
            return Finding(Verdict.OK, subject, name)
        return Finding(verdict, subject, f"{name} is missing, {loss}. Run {pull}, or check {kind.setting}.")

    yield needed(Kind.VAD, VAD_MODEL, cache.find(Kind.VAD, VAD_MODEL))
    yield needed(Kind.WHISPER, asr.asr_model, cache.find(Kind.WHISPER, asr.asr_model))
    if vllm.is_wanted:
        folder = weights.folder(cache, vllm.llm_model)
        yield needed(Kind.LLM, vllm.llm_model, folder if folder.is_dir() else None)
    elif llm.llm_model and not llm.llm_url:
        yield needed(Kind.LLM, llm.llm_model, cache.find(Kind.LLM, llm.llm_model))
    elif not llm.llm_url:
        yield Finding(Verdict.FAULT, Kind.LLM.label, "None is set. Set MYRA_LLM_MODEL or MYRA_LLM_URL.")

    for language in dict.fromkeys([*tts.tts_voices, *tts.required_languages]):
        subject, voice = f"voice ({language})", tts.tts_voices.get(language)
        if voice is None:
            yield Finding(Verdict.FAULT, subject, "MYRA_REQUIRED_LANGUAGES needs one. Name it in MYRA_TTS_VOICES.")
        elif language in tts.required_languages:
            yield optional(subject, Kind.VOICE, voice, Verdict.FAULT, "and MYRA_REQUIRED_LANGUAGES needs it")
        else:
            yield optional(subject, Kind.VOICE, voice, Verdict.WARN, "so answers are stored but not spoken")
    if asr.turn_model:
        yield optional(Kind.TURN.label, Kind.TURN, asr.turn_model, Verdict.WARN, "so the text alone decides")
    else:
        yield Finding(Verdict.OK, Kind.TURN.label, "none, as MYRA_TURN_MODEL says")


def llm_server() -> Iterator[Finding]:
    llm, vllm = LlmSettings.load(), VllmSettings.load()
    if url := llm.llm_url:
        yield attempt("LLM server", lambda: asyncio.run(_ask(url, llm)))
    elif vllm.is_wanted:
        program = vllm.vllm_command[0] if vllm.vllm_command else str(install.venv_dir())
        finding = attempt("vLLM", lambda: install.check(vllm), program)
        if finding.verdict is Verdict.OK and not vllm.vllm_command and not install.is_installed():
            finding = Finding(Verdict.WARN, "vLLM", f"`up` will install it in {program}, or set MYRA_VLLM_COMMAND.")
        yield finding


async def _ask(url: str, llm: LlmSettings) -> str:
    """What the LLM service does at its start."""
    extras.require("llm")
    from myra_llm.remote.start import connect, http_client
    from myra_service.logs import configure_logs

    configure_logs("doctor", "error")
    async with http_client(url, llm.llm_api_key) as client:
        engine = await connect(client, llm.model_copy(update={"llm_wait_s": 0}))
    return f"{engine.model.id} answers at {url}"
