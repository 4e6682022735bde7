"""Tells Whisper's two faults from real words: text invented for a noise, and text that repeats itself."""

import re
from collections.abc import Mapping

import numpy as np

from myra_asr.vad import SURE_VOICE

# Whisper's own test for silence is a high no-speech probability together with an unlikely text. The less sure the
# VAD is, the less doubt it takes.
_NO_SPEECH_IF_SURE = 0.5
_NO_SPEECH_IF_UNSURE = 0.3
_NO_SPEECH_WHATEVER_THE_TEXT = 0.6
_UNLIKELY_LOGPROB = -1.0
# Turbo names the language of a single faint word with 0.8 or more, and that of a noise with less than 0.7.
_LANGUAGE_OF_NOISE, _LANGUAGE_OF_SPEECH = 0.6, 0.9

# What subtitles say over music and silence. The large models write these with full confidence, so only the VAD can
# tell them from the real thing.
_SIGN_OFF = re.compile(
    r"you|bye|(thanks|thank you)( very much| for watching)?|vielen dank( fürs zuschauen)?|untertitel\w* .*"
    r"|merci( beaucoup| d avoir regardé.*)?|sous titr\w+ .*"
)
_SIGN_OFF_VOICE = 0.9

# Speakers do say a word three times or a pair twice. A longer run, or a text that is all repeats, needs a second look.
_REPEAT = re.compile(r"\b(\w+(?: \w+){2,}?) \1\b|\b(\w+(?: \w+)?)(?: \2\b){3}|^(.+?)(?: \3)+$")
_ECHO_WORDS = 3


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def no_speech_by_language(detected: Mapping[str, float]) -> float:
    """For a model that gives no such probability of its own: a sound that is in no clear language is no speech."""
    return float(np.interp(max(detected.values()), (_LANGUAGE_OF_NOISE, _LANGUAGE_OF_SPEECH), (1, 0)))


def doubts_speech(no_speech_probability: float, voice_confidence: float) -> bool:
    return no_speech_probability > (_NO_SPEECH_IF_SURE if voice_confidence >= SURE_VOICE else _NO_SPEECH_IF_UNSURE)


def is_invented(text: str, mean_logprob: float, no_speech_probability: float, voice_confidence: float) -> bool:
    if voice_confidence < _SIGN_OFF_VOICE and _SIGN_OFF.fullmatch(" ".join(words(text))):
        return True
    if voice_confidence < SURE_VOICE and no_speech_probability > _NO_SPEECH_WHATEVER_THE_TEXT:
        return True
    return doubts_speech(no_speech_probability, voice_confidence) and mean_logprob < _UNLIKELY_LOGPROB


def repeats_itself(text: str) -> bool:
    return _REPEAT.search(" ".join(words(text))) is not None


def echoes(text: str, context: str) -> bool:
    """Whether the text may have been copied from its context, or left out because of it, instead of being heard."""
    new, old = words(text), words(context)
    overlaps = any(new[:count] == old[-count:] for count in range(1, len(new) + 1))
    return overlaps or not new or f" {' '.join(new[:_ECHO_WORDS])} " in f" {' '.join(old)} "


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """Cuts a text that ended in an endless repeat back to that repeat's first round."""
    kept = len(tokens)
    for period in range(1, len(tokens) // 2 + 1):
        end = len(tokens)
        while end > period and tokens[end - 1] == tokens[end - 1 - period]:
            end -= 1
        if len(tokens) - end >= period:
            kept = min(kept, end)
    return tokens[:kept]
