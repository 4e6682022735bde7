"""A file's segments, in each of the formats."""

import html
import json
import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from myra_gateway.ports.services.asr_file import Segment
from myra_gateway.wires.openai.audio.language_names import NAMES
from myra_gateway.wires.openai.sse import DONE, event

_TEXT = "text/plain; charset=utf-8"


@dataclass
class Transcript:
    # Empty when it is to be detected.
    fixed_language: str
    duration_s: float = 0
    segments: list[Segment] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)

    def whole(self, response_format: str) -> tuple[str, bytes]:
        """Its media type and its bytes."""
        match response_format:
            case "text":
                return _TEXT, f"{self.text}\n".encode()
            case "srt":
                cues = (f"{number}\n{_cue(each, ',', each.text)}" for number, each in enumerate(self.segments, 1))
                return _TEXT, "".join(cues).encode()
            case "vtt":
                cues = (_cue(each, ".", html.escape(each.text, quote=False)) for each in self.segments)
                return "text/vtt; charset=utf-8", f"WEBVTT\n\n{''.join(cues)}".encode()
            case _:
                body = {"text": self.text, "usage": {"type": "duration", "seconds": math.ceil(self.duration_s)}}
                more = self._details() if response_format == "verbose_json" else {}
                return "application/json", json.dumps(body | more, ensure_ascii=False).encode()

    def delta(self) -> bytes:
        """The newest segment."""
        gap = " " if self.segments[1:] else ""
        return event({"type": "transcript.text.delta", "delta": gap + self.segments[-1].text})

    def done(self) -> bytes:
        return event({"type": "transcript.text.done", "text": self.text}) + DONE

    def _details(self) -> dict[str, Any]:
        letters = Counter[str]()
        for segment in self.segments:
            letters[segment.language] += len(segment.text)
        language = max(letters, key=letters.__getitem__, default=self.fixed_language or "en")
        return {
            "task": "transcribe",
            "language": NAMES.get(language, language),
            "duration": round(self.duration_s, 3),
            "segments": [_verbose(number, segment) for number, segment in enumerate(self.segments)],
        }


def _verbose(number: int, segment: Segment) -> dict[str, Any]:
    text = segment.text.encode()
    return {
        "id": number,
        # Where Whisper's window began, in hundredths of a second.
        "seek": int(100 * segment.start_s),
        "start": round(segment.start_s, 3),
        "end": round(segment.end_s, 3),
        # Clients join these with nothing between.
        "text": f" {segment.text}",
        "tokens": segment.tokens,
        "temperature": 0.0,
        "avg_logprob": segment.mean_logprob,
        "compression_ratio": len(text) / len(zlib.compress(text)),
        "no_speech_prob": segment.no_speech_probability,
    }


def _cue(segment: Segment, point: str, text: str) -> str:
    # An empty line would end the cue, and an arrow would begin another.
    line = " ".join(text.replace("-->", "→").split())
    return f"{_clock(segment.start_s, point)} --> {_clock(segment.end_s, point)}\n{line}\n\n"


def _clock(seconds: float, point: str) -> str:
    ms = round(1000 * seconds)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
