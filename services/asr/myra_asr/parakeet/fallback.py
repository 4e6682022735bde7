"""Hands a file's passages in the languages that Parakeet lacks to Whisper, which is loaded only while it is needed."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from myra_asr.audio import RATE
from myra_asr.engine import Engine, Job, Transcript, UnsupportedLanguage
from myra_asr.language import Detected, Languages
from myra_asr.parakeet.language_choice import GUESSED_LOGPROB, GUESSED_WORDS_LOGPROB, SENTENCE_SAMPLES
from myra_asr.parakeet.recogniser import SHORT_ANSWER_WORDS
from myra_asr.parakeet.text_language import LANGUAGES
from myra_asr.stages import Delegate, Steps
from myra_asr.vad import SURE_VOICE

Recognise = Callable[[Job], Steps[Transcript]]

# Parakeet turns a related language into one of its own with some confidence, so even slight doubt is worth a check.
_SURE_LOGPROB = -0.1
# Speech has about six. Of a language that it lacks, Parakeet may write only the few words that it recognises.
_SPARSE_TOKENS_PER_S = 3
_LANGUAGE_TOKEN = re.compile(r'"<\|([a-z]{2,3})\|>"')


class Fallback:
    def __init__(self, folder: Path, load: Callable[[], Engine]) -> None:
        self.languages = frozenset(_LANGUAGE_TOKEN.findall((folder / "tokenizer.json").read_text(encoding="utf-8")))
        self._load = load
        self._whisper: Engine | None = None

    def unload(self) -> None:
        self._whisper = None

    def final_of_file(self, job: Job, by_parakeet: Recognise) -> Steps[Transcript]:
        languages = job.languages
        if languages.current not in LANGUAGES:
            heard = yield from self._by_whisper(job)
            if heard.language not in LANGUAGES:
                return heard
            job = replace(job, languages=replace(languages, last=Detected(heard.language)))
            return (yield from by_parakeet(job))
        heard = yield from by_parakeet(job)
        if language := (yield from self._lacking_language(job, heard)):
            return (yield from self._by_whisper(replace(job, languages=Languages(languages.fixed or language))))
        return heard

    def _lacking_language(self, job: Job, heard: Transcript) -> Steps[str | None]:
        """The passage's language, if Parakeet's text is in doubt and Whisper hears none of Parakeet's."""
        clip, reading = job.clip, heard.reading
        is_short = clip.voiced_samples < SENTENCE_SAMPLES
        is_known = job.languages.fixed or isinstance(job.languages.last, Detected)
        is_dense = reading and len(reading.tokens) * RATE >= _SPARSE_TOKENS_PER_S * clip.voiced_samples
        is_answer = len(heard.text.split()) <= SHORT_ANSWER_WORDS
        is_sure = (
            reading and is_dense and reading.mean_logprob > (GUESSED_WORDS_LOGPROB if is_answer else _SURE_LOGPROB)
        )
        if is_sure or clip.voice_confidence < SURE_VOICE or (is_short and is_known):
            return None
        whisper = yield Delegate(self._loaded)
        asked = replace(job, languages=Languages(expected=tuple(sorted(LANGUAGES & whisper.languages))), context="")
        # A final never calls short speech foreign, and a partial does so when that is more likely than not.
        verdict = yield from _delegated(whisper, whisper.partial(asked) if is_short else whisper.final(asked))
        return verdict.language if verdict.is_foreign else None

    def _by_whisper(self, job: Job) -> Steps[Transcript]:
        whisper = yield Delegate(self._loaded)
        return replace((yield from _delegated(whisper, whisper.final_of_file(job))), text_of=whisper.text)

    def _loaded(self) -> Engine:
        self._whisper = self._whisper or self._load()
        return self._whisper


def without_fallback(job: Job, by_parakeet: Recognise) -> Steps[Transcript]:
    """Once the file's language is known, a passage that Parakeet guesses at is only hard to hear."""
    heard = yield from by_parakeet(job)
    is_known = job.languages.fixed or isinstance(job.languages.last, Detected)
    is_guessed = heard.reading and heard.reading.mean_logprob < GUESSED_LOGPROB
    if is_guessed and not is_known and job.clip.voiced_samples >= SENTENCE_SAMPLES:
        raise UnsupportedLanguage(
            "The file seems to be in a language that Parakeet lacks. Set MYRA_ASR_FALLBACK_MODEL to a Whisper model, "
            "and run `myra-voice models pull`."
        )
    return heard


def _delegated(engine: Engine, steps: Steps[Transcript]) -> Steps[Transcript]:
    result = None
    while True:
        try:
            stage = steps.send(result)
        except StopIteration as stop:
            heard: Transcript = stop.value
            return heard
        (result,) = yield Delegate(partial(engine.run, [stage]))
