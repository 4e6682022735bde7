"""How long to wait before speaking. A turn can be taken back only until its answer is heard."""

from dataclasses import dataclass

from myra_gateway.pure.completeness import Completeness
from myra_gateway.pure.limits import Limits

# The turn model's probabilities gather near 0 and 1. Doubt rises evenly between these two.
_VOICE_FINISHED = 0.9
_VOICE_UNFINISHED = 0.5

# Doubt, from 0 (speak when the hold ends) to 1 (wait out the whole floor): when the voice sounds finished, when there
# is no verdict on it, and when it sounds unfinished. The model doubts about a quarter of finished requests, so it
# cannot claim the whole floor against text that is clearly finished.
_DOUBT = {
    Completeness.FINISHED: (0.0, 0.0, 0.6),
    Completeness.PLAUSIBLE: (0.5, 0.6, 1.0),
    Completeness.UNFINISHED: (1.0, 1.0, 1.0),
}


@dataclass(frozen=True)
class LastWords:
    utterance_id: int
    end_sample: int
    completeness: Completeness
    finished_probability: float | None


def is_clearly_finished(completeness: Completeness, probability: float | None, *, has_turn_model: bool) -> bool:
    voice_agrees = not has_turn_model if probability is None else probability >= _VOICE_FINISHED
    return completeness is Completeness.FINISHED and voice_agrees


def floor_ms(words: LastWords, limits: Limits) -> float:
    """The silence after these words that frees the floor."""
    least, unheard, most = _DOUBT[words.completeness]
    doubt = unheard
    if words.finished_probability is not None:
        voice_doubt = (_VOICE_FINISHED - words.finished_probability) / (_VOICE_FINISHED - _VOICE_UNFINISHED)
        doubt = least + (most - least) * min(1.0, max(0.0, voice_doubt))
    return limits.hold_ms + doubt * (limits.floor_ms - limits.hold_ms)
