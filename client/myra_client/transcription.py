"""A recording of any length, through a route that takes only so much at once."""

import asyncio
import io
import wave
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator

import httpx
from httpx_sse import EventSource
from pydantic import BaseModel

from myra_audio.errors import UnreadableAudio
from myra_audio.pcm import SAMPLE_BYTES, SAMPLE_RATE, SECOND_BYTES, swing
from myra_audio.reading import length_of, pcm_of
from myra_client.audio import FilePath, opened_audio
from myra_client.errors import ConnectionFailed, Refused
from myra_client.transport import TIMEOUT_S, Transport

# A false timestamp must not become years of silence.
_LONGEST_S = 24 * 3600
# Ten megabytes.
_PIECE_BYTES = 300 * SECOND_BYTES
# A piece ends at the quietest moment of its last stretch, which is a pause unless there is none.
_LAST_STRETCH_BYTES = 60 * SECOND_BYTES
_PAUSE_BYTES = SECOND_BYTES // 2
_STEP_BYTES = SECOND_BYTES // 10
# Files wait behind live speech, and nothing is sent for a stretch without words.
_TIMEOUT = httpx.Timeout(TIMEOUT_S, read=1800)

OnProgress = Callable[[float, float], None]


class Segment(BaseModel, frozen=True):
    text: str
    start_s: float
    end_s: float


class _Fault(BaseModel):
    code: str
    message: str
    param: str | None = None


class _Event(BaseModel):
    type: str = ""
    delta: str = ""
    start: float | None = None
    end: float | None = None
    error: _Fault | None = None


async def transcribe(
    transport: Transport, path: FilePath, fields: dict[str, str], on_progress: OnProgress
) -> AsyncGenerator[Segment]:
    with opened_audio(path, _LONGEST_S) as file:
        length_s, done_s = await asyncio.to_thread(length_of, file, _LONGEST_S), 0.0
        on_progress(0, length_s)
        pieces = _pieces(pcm_of(file, _LONGEST_S))
        while pcm := await asyncio.to_thread(next, pieces, b""):
            async for segment in _segments(transport, pcm, fields, done_s):
                on_progress(min(segment.end_s, length_s), length_s)
                yield segment
            done_s += len(pcm) / SECOND_BYTES
            on_progress(min(done_s, length_s), length_s)
        on_progress(length_s, length_s)


def _pieces(audio: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    try:
        for pcm in audio:
            held += pcm
            if len(held) >= _PIECE_BYTES:
                cut = _quietest(held)
                yield bytes(held[:cut])
                del held[:cut]
    except UnreadableAudio:
        # The words before the damage are still wanted.
        if held:
            yield bytes(held)
        raise
    yield bytes(held)


def _quietest(pcm: bytearray) -> int:
    starts = range(_PIECE_BYTES - _PAUSE_BYTES, _PIECE_BYTES - _LAST_STRETCH_BYTES, -_STEP_BYTES)
    return min(starts, key=lambda start: swing(pcm[start : start + _PAUSE_BYTES])) + _PAUSE_BYTES // 2


async def _segments(
    transport: Transport, pcm: bytes, fields: dict[str, str], offset_s: float
) -> AsyncGenerator[Segment]:
    form = {"files": {"file": ("audio.wav", _wav(pcm))}, "data": fields | {"model": "myra", "stream": "true"}}
    async with transport.stream("POST", "/v1/audio/transcriptions", timeout=_TIMEOUT, **form) as response:
        async for frame in EventSource(response).aiter_sse():
            event = transport.read(_Event, frame.data)
            if event.error:
                raise Refused(response.status_code, event.error.code, event.error.message, {"param": event.error.param})
            if event.type == "transcript.text.done":
                return
            if event.start is None or event.end is None:
                raise Refused(response.status_code, "unexpected_answer", f"{transport.url} gives no times. Update it.")
            yield Segment(text=event.delta.strip(), start_s=offset_s + event.start, end_s=offset_s + event.end)
    raise ConnectionFailed(f"{transport.url} broke the transcript off. Look in the logs of the stack.")


def _wav(pcm: bytes) -> io.BytesIO:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, SAMPLE_BYTES, SAMPLE_RATE, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file
