"""All that differs between wires."""

from dataclasses import dataclass, field, replace

from myra_gateway.pure.limits import Limits

# Leaves an utterance's final time to arrive before the hold runs out.
_CLOSE_MARGIN_MS = 100
# The recogniser confirms a pause only after this long.
_SHORTEST_CLOSE_MS = 160


@dataclass(frozen=True)
class Policy:
    # Turns are stored and answered. Dictation has captions and nothing else.
    converses: bool = True
    # The language fixed on the account.
    language: str | None = None
    limits: Limits = field(default_factory=Limits)
    # A turn that is clearly finished may end before the hold, and an answer's first clip may be a clause.
    eager: bool = False
    # Speech during playback pauses the answer, and words cancel it.
    barge_in: bool = False
    # Without `converses`: turns still end by the holds, and are committed at once.
    marks_turns: bool = False
    # Nobody is waiting in silence for its finals, so those of live speech go first.
    is_recording: bool = False
    # The client may commit, clear, ask for answers and truncate them. No turn is resumed, and no playback is paused.
    is_directed: bool = False
    # With `is_directed`: whether these also happen by themselves.
    ends_turns: bool = True
    starts_answers: bool = True

    @classmethod
    def transcriber(cls, language: str | None, limits: Limits, hold_ms: int | None = None) -> "Policy":
        if hold_ms is not None:
            limits = replace(limits, hold_ms=hold_ms, long_hold_ms=max(hold_ms, limits.long_hold_ms))
        return cls(converses=False, language=language, limits=limits, marks_turns=True)

    def by_silence(self, silence_ms: int) -> "Policy":
        """One silence ends a turn and frees the floor, whatever was said and however it sounded."""
        limits = replace(self.limits, hold_ms=silence_ms, long_hold_ms=silence_ms, floor_ms=silence_ms)
        return replace(self, limits=limits, eager=False)

    @property
    def has_turns(self) -> bool:
        return self.converses or self.marks_turns

    @property
    def close_after_ms(self) -> int:
        """The silence after which the recogniser should settle an utterance."""
        return max(_SHORTEST_CLOSE_MS, self.limits.hold_ms - _CLOSE_MARGIN_MS)
