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

    @classmethod
    def transcriber(cls, language: str | None, limits: Limits, hold_ms: int | None = None) -> "Policy":
        if hold_ms is not None:
            limits = replace(limits, hold_ms=hold_ms, long_hold_ms=max(hold_ms, limits.long_hold_ms))
        return cls(converses=False, language=language, limits=limits, marks_turns=True)

    @property
    def has_turns(self) -> bool:
        return self.converses or self.marks_turns

    @property
    def close_after_ms(self) -> int:
        """The silence after which the recogniser should settle an utterance."""
        return max(_SHORTEST_CLOSE_MS, self.limits.hold_ms - _CLOSE_MARGIN_MS)
