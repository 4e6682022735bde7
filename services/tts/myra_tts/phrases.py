"""Cuts text into phrases: runs of phonemes that the model speaks in one pass."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from piper import PiperVoice, espeakbridge

# Piper sets espeak's voice for every text, and espeak leaks over a kilobyte each time. Now only a change sets it.
espeakbridge.set_voice = functools.lru_cache(maxsize=1)(espeakbridge.set_voice)

# A pass needs about 1 MiB for each phoneme and keeps its worker from more urgent clips. Few sentences are longer.
MAX_PHONEMES = 300
SENTENCE_PAUSE_S = 0.25
CLAUSE_PAUSE_S = 0.12

_CLAUSE_MARKS = (",", ";", ":")
# espeak refuses a NUL, and takes what follows another control character as a command.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")
# Piper takes what follows "[[" as phonemes.
_DOUBLED_BRACKET = re.compile(r"\[(?=\[)")


@dataclass(frozen=True)
class Phrase:
    phonemes: list[str]
    pause_s: float


def phrases(voice: PiperVoice, text: str, speed: float) -> list[Phrase]:
    plain = _DOUBLED_BRACKET.sub("[ ", _CONTROL_CHARACTER.sub(" ", text))
    # Slow speech makes more samples of each phoneme, and it is the samples that cost.
    limit = round(MAX_PHONEMES * min(speed, 1))
    # espeak's state is global; `phonemize` holds a process-wide lock around it.
    return [
        phrase
        for sentence in voice.phonemize(plain)
        for phrase in _cut(sentence, limit)
        if any(phoneme.isalpha() for phoneme in phrase.phonemes)
    ]


def _cut(sentence: list[str], limit: int) -> Iterator[Phrase]:
    while len(sentence) > limit:
        gaps = [index for index in range(limit // 3, limit) if sentence[index] == " "]
        clause_gaps = [index for index in gaps if sentence[index - 1] in _CLAUSE_MARKS]
        end = (clause_gaps or gaps or [limit - 1])[-1] + 1
        yield Phrase(sentence[:end], CLAUSE_PAUSE_S if clause_gaps else 0)
        sentence = sentence[end:]
    is_clause = "".join(sentence).rstrip().endswith(_CLAUSE_MARKS)
    yield Phrase(sentence, CLAUSE_PAUSE_S if is_clause else SENTENCE_PAUSE_S)
