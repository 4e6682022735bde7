"""What OpenWOP's routes answer."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from pydantic.alias_generators import to_camel


class _Document(BaseModel, frozen=True, alias_generator=to_camel):
    pass


class Transcript(_Document, frozen=True):
    final_text: str
    # Where the speech ended, in the audio.
    at_ms: int
    language: str
    run_id: str


class Speech(BaseModel, frozen=True):
    """One complete audio file."""

    data: bytes = Field(repr=False)
    mime_type: str
    duration_s: float
    # `transcribe` takes it, until it expires.
    url: str
    run_id: str


class RunEvent(_Document, frozen=True):
    """An interim transcript is not on the log, and repeats the `sequence` of the event before it."""

    run_id: str
    sequence: int
    type: str
    payload: dict[str, Any]
    timestamp: datetime


class Poll(_Document, frozen=True):
    events: list[RunEvent]
    is_complete: bool


class Run(_Document, frozen=True):
    run_id: str


class Minted(Run, frozen=True):
    stream_ref: str
    feed_url: str


class _Audio(_Document, frozen=True):
    url: str
    mime_type: str
    duration_seconds: float


class Synthesised(Run, frozen=True):
    audio: _Audio
