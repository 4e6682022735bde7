"""Ends a reply before the first of a caller's stop strings."""

from collections.abc import Sequence


class StopFilter:
    """Holds back only what may yet become one."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self.held = ""
        self.has_stopped = False

    def feed(self, delta: str) -> str:
        text = self.held + delta
        if found := [text.index(stop) for stop in self._stops if stop in text]:
            self.held, self.has_stopped = "", True
            return text[: min(found)]
        openings = (at for at in range(len(text)) if any(stop.startswith(text[at:]) for stop in self._stops))
        cut = next(openings, len(text))
        self.held = text[cut:]
        return text[:cut]
