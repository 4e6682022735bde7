"""Takes the thoughts off the start of a reply."""

from dataclasses import dataclass

CLOSING_TAGS = {"<think>": "</think>", "[THINK]": "[/THINK]"}


@dataclass(frozen=True)
class _Undecided:
    held: str = ""


@dataclass(frozen=True)
class _Thinking:
    closing_tag: str
    held: str = ""


class _Answering:
    pass


class ReasoningFilter:
    """Gives the same text however the reply is cut, and holds back only what may yet become a tag."""

    def __init__(self) -> None:
        self._state: _Undecided | _Thinking | _Answering = _Undecided()

    def feed(self, delta: str) -> str:
        while True:
            match self._state:
                case _Answering():
                    return delta
                case _Thinking(closing_tag, held):
                    thought, closed, delta = (held + delta).partition(closing_tag)
                    if not closed:
                        self._state = _Thinking(closing_tag, thought[-len(closing_tag) :])
                        return ""
                    self._state = _Undecided()
                case _Undecided(held):
                    delta = (held + delta).lstrip()
                    if opening := next((tag for tag in CLOSING_TAGS if delta.startswith(tag)), None):
                        self._state, delta = _Thinking(CLOSING_TAGS[opening]), delta.removeprefix(opening)
                    elif any(tag.startswith(delta) for tag in CLOSING_TAGS):
                        self._state = _Undecided(delta)
                        return ""
                    else:
                        self._state = _Answering()

    def rest(self) -> str:
        """At the end of the reply: what looked like the start of a tag, and was not."""
        return self._state.held if isinstance(self._state, _Undecided) else ""
