"""Keeps tool calls out of the text, where they would be spoken."""

from collections.abc import Iterable

_AS_COMPACT_JSON = str.maketrans("'", '"', " \n\t")
# Chat templates list the tools under it, and a model may take it for the start of a call.
_WRONG_TAG = "<tools>"


class StrayCallFilter:
    """Ends the text before a call that lacks the tags by which llama.cpp knows one. Holds back what may become one."""

    def __init__(self, tool_names: Iterable[str]) -> None:
        self._openings = tuple(each for name in tool_names for each in (f'{{"name":"{name}"', _WRONG_TAG))
        self.held = ""
        self.has_found = False

    def feed(self, delta: str) -> str:
        text, self.held = self.held + delta, ""
        for at in (at for at, character in enumerate(text) if character in "{<"):
            rest = text[at:].translate(_AS_COMPACT_JSON)
            self.has_found = rest.startswith(self._openings)
            if self.has_found or any(opening.startswith(rest) for opening in self._openings):
                self.held = "" if self.has_found else text[at:]
                return text[:at]
        return text
