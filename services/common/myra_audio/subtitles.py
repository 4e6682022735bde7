"""Timed text as SubRip and as WebVTT."""

import html
from collections.abc import Iterable
from typing import Protocol


class Cue(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


def srt(cues: Iterable[Cue]) -> str:
    return "".join(f"{number}\n{_block(cue, ',', cue.text)}" for number, cue in enumerate(cues, 1))


def vtt(cues: Iterable[Cue]) -> str:
    return "WEBVTT\n\n" + "".join(_block(cue, ".", html.escape(cue.text, quote=False)) for cue in cues)


def _block(cue: Cue, point: str, text: str) -> str:
    # An empty line would end the cue, and an arrow would begin another.
    line = " ".join(text.replace("-->", "→").split())
    return f"{_clock(cue.start_s, point)} --> {_clock(cue.end_s, point)}\n{line}\n\n"


def _clock(seconds: float, point: str) -> str:
    ms = round(1000 * seconds)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
