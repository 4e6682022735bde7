"""All that differs between wires."""

from dataclasses import dataclass, field

from myra_gateway.pure.limits import Limits

# Leaves an utterance's final time to arrive before the hold runs out.
_CLOSE_MARGIN_MS = 100


@dataclass(frozen=True)
class Policy:
    # False for dictation, which has captions and nothing else.
    converses: bool = True
    # The language fixed on the account.
    language: str | None = None
    limits: Limits = field(default_factory=Limits)
    # A turn that is clearly finished may end before the hold, and an answer's first clip may be a clause.
    eager: bool = False

    @property
    def close_after_ms(self) -> int:
        """The silence after which the recogniser should settle an utterance."""
        return self.limits.hold_ms - _CLOSE_MARGIN_MS
