"""Audio files in and out, and the pace of live speech."""

import asyncio
import io
import itertools
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av

from myra_client.errors import AudioFileError
from myra_client.events import Audio

SAMPLE_RATE = 16_000
_SAMPLE_BYTES = 2
# A playlist is a file too, and FFmpeg would fetch whatever it names.
_LOCAL_ONLY = {"protocol_whitelist": "file"}


def read_audio(path: str | os.PathLike[str], max_seconds: float | None = None) -> bytes:
    """Any file that FFmpeg reads, as the PCM that a session takes."""
    pcm = bytearray()
    try:
        with Path(path).open("rb") as file, av.open(file, "r", options=_LOCAL_ONLY) as container:
            for frame in _mono(container.decode(audio=0) if container.streams.audio else [], "s16", SAMPLE_RATE):
                pcm += _pcm(frame)
                if max_seconds is not None and len(pcm) > max_seconds * SAMPLE_RATE * _SAMPLE_BYTES:
                    raise AudioFileError(f"{path} is longer than {max_seconds:g} seconds. Cut it into parts.")
    except av.FFmpegError:
        if pcm:
            seconds = len(pcm) / _SAMPLE_BYTES / SAMPLE_RATE
            raise AudioFileError(f"{path} is damaged after {seconds:.1f} seconds. Save or copy it again.") from None
    except OSError as error:
        if not Path(path).is_file() or Path(path).stat().st_size:
            raise AudioFileError(f"Cannot read {path}: {error.strerror}. Give the path of an audio file.") from None
    if not pcm:
        raise AudioFileError(f"{path} holds no audio. Give a WAV, MP3, FLAC, Ogg, M4A or WebM recording.")
    return bytes(pcm)


def decode_clip(clip: bytes, rate: int) -> bytes:
    return b"".join(map(_pcm, _mono(_frames(clip), "s16", rate)))


def write_mp3(path: str | os.PathLike[str], clips: Iterable[Audio | bytes]) -> None:
    """Joins at least one `Audio` event, or one MP3, into one file.

    MP3s cannot simply be strung together: each has a header with its own length, and many players stop there.
    """
    frames = [frame for clip in clips for frame in _frames(clip)]
    joined, rate, position = io.BytesIO(), frames[0].sample_rate, 0
    with av.open(joined, "w", format="mp3") as output:
        stream = output.add_stream("libmp3lame", rate=rate, layout="mono", bit_rate=64_000)
        assert isinstance(stream, av.AudioStream)
        for frame in _mono(frames, stream.format.name, rate):
            frame.pts, frame.time_base = position, Fraction(1, rate)
            position += frame.samples
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    try:
        Path(path).write_bytes(joined.getvalue())
    except OSError as error:
        raise AudioFileError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


async def paced_frames(pcm: bytes, frame_ms: int = 20) -> AsyncIterator[bytes]:
    """The audio as a microphone would give it: each frame once its time has passed, and then silence for ever."""
    loop, size = asyncio.get_running_loop(), SAMPLE_RATE * frame_ms // 1000 * _SAMPLE_BYTES
    started_at = loop.time()
    for index in itertools.count():
        await asyncio.sleep(started_at + (index + 1) * frame_ms / 1000 - loop.time())
        yield pcm[index * size : (index + 1) * size].ljust(size, b"\0")


class Resampler:
    """Turns a device's mono 16-bit PCM, piece by piece, into what a session takes, or to another rate."""

    def __init__(self, device_rate: int, to_rate: int = SAMPLE_RATE) -> None:
        self._device_rate = device_rate
        self._resampler = av.AudioResampler("s16", "mono", to_rate)

    def __call__(self, pcm: bytes) -> bytes:
        if not pcm:
            return b""
        return b"".join(map(_pcm, self._resampler.resample(_frame(pcm, self._device_rate))))


def _frame(pcm: bytes, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame("s16", "mono", len(pcm) // _SAMPLE_BYTES)
    frame.sample_rate = rate
    frame.planes[0].update(pcm)
    return frame


def _frames(clip: Audio | bytes) -> list[av.AudioFrame]:
    if isinstance(clip, Audio):
        return [_frame(clip.data, clip.sample_rate)] if clip.sample_rate else _frames(clip.data)
    try:
        with av.open(io.BytesIO(clip), "r", format="mp3") as container:
            return list(container.decode(audio=0))
    except av.FFmpegError:
        raise AudioFileError("A clip of the answer is no MP3. Look in the logs of the stack.") from None


def _pcm(frame: av.AudioFrame) -> memoryview:
    """A plane is padded beyond its samples."""
    return memoryview(frame.planes[0])[: frame.samples * _SAMPLE_BYTES]


def _mono(frames: Iterable[av.AudioFrame], sample_format: str, rate: int) -> Iterator[av.AudioFrame]:
    # A resampler takes one kind of frame, and files that were joined may change kind on the way.
    for _, alike in itertools.groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler(sample_format, "mono", rate)
        for frame in itertools.chain(alike, [None]):
            yield from resampler.resample(frame)
