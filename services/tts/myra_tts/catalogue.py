"""Which voice speaks which language."""

from dataclasses import dataclass
from typing import Self

import structlog

from myra_service.errors import SetupError
from myra_service.heap import return_freed_memory
from myra_service.model_cache import Kind, ModelCache
from myra_tts.settings import TtsSettings
from myra_tts.voice import Voice

log = structlog.get_logger()


@dataclass(frozen=True)
class Catalogue:
    voices: dict[str, Voice]
    names_by_language: dict[str, str]

    @classmethod
    def load(cls, settings: TtsSettings) -> Self:
        cache, wanted = ModelCache(settings.model_dir), settings.tts_voices
        paths = {name: path for name in wanted.values() if (path := cache.find(Kind.VOICE, name))}
        for language in settings.required_languages:
            if language not in wanted:
                raise SetupError(
                    f"The required language {language} has no voice. "
                    "Give it one in MYRA_TTS_VOICES, or take it out of MYRA_REQUIRED_LANGUAGES."
                )
            if wanted[language] not in paths:
                raise SetupError(
                    f"The voice {wanted[language]} for the required language {language} is not in {cache.root}. "
                    "Run `myra-voice models pull`, or check MYRA_TTS_VOICES and MYRA_REQUIRED_LANGUAGES."
                )
        for missing in sorted(set(wanted.values()) - set(paths)):
            log.warning(
                "voice missing",
                voice=missing,
                unspoken_languages=[language for language, name in wanted.items() if name == missing],
                mend="Run `myra-voice models pull`, or check MYRA_TTS_VOICES.",
            )
        loaded = {path: Voice.load(path, settings.tts_device, settings.tts_threads) for path in set(paths.values())}
        return_freed_memory()
        return cls(
            voices={name: loaded[path] for name, path in paths.items()},
            names_by_language={language: name for language, name in wanted.items() if name in paths},
        )

    def for_language(self, language: str) -> Voice | None:
        name = self.names_by_language.get(language)
        return self.voices[name] if name else None
