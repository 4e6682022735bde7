"""How long to wait before speaking. A turn can be taken back only until its answer is heard."""

from dataclasses import dataclass

from myra_gateway.pure.completeness import Completeness
from myra_gateway.pure.limits import Limits

# The turn model's probabilities gather near 0 and 1. Doubt rises evenly from each of these to the next.
_VOICE_SURE = 0.98
_VOICE_FINISHED = 0.9
_VOICE_UNFINISHED = 0.5

# Doubt, from 0 (speak when the hold ends) to 1 (wait out the whole floor): when the voice is surely finished, when it
# sounds finished, when there is no verdict on it, and when it sounds unfinished. The model doubts about a quarter of
# finished requests, so it cannot claim the whole floor against text that is clearly finished.
_DOUBT = {
    Completeness.FINISHED: (0.0, 0.0, 0.0, 0.6),
    Completeness.PLAUSIBLE: (0.0, 0.5, 0.6, 1.0),
    Completeness.UNFINISHED: (1.0, 1.0, 1.0, 1.0),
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
    sure, finished, doubt, unfinished = _DOUBT[words.completeness]
    if (probability := words.finished_probability) is not None:
        doubt = (
            sure
            + (finished - sure) * _fall(probability, _VOICE_SURE, _VOICE_FINISHED)
            + (unfinished - finished) * _fall(probability, _VOICE_FINISHED, _VOICE_UNFINISHED)
        )
    return limits.hold_ms + doubt * (limits.floor_ms - limits.hold_ms)


def _fall(probability: float, high: float, low: float) -> float:
    """How far it has come from `high` to `low`, from 0 to 1."""
    return min(1.0, max(0.0, (high - probability) / (high - low)))
