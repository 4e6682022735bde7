"""Audio files in and out, and the pace of live speech."""

import asyncio
import contextlib
import io
import itertools
import math
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av

from myra_audio.errors import AudioTooLong, NoAudio, UnreadableAudio
from myra_audio.pcm import SAMPLE_BYTES
from myra_audio.pcm import SAMPLE_RATE as SAMPLE_RATE
from myra_audio.reading import pcm_of
from myra_client.errors import AudioFileError
from myra_client.events import Audio

FilePath = str | os.PathLike[str]


def read_audio(path: FilePath, max_seconds: float | None = None) -> bytes:
    """What the gateway would hear in the file, as the PCM that a session takes."""
    limit_s = math.inf if max_seconds is None else max_seconds
    with opened_audio(path, limit_s) as file:
        return b"".join(pcm_of(file, limit_s))


@contextlib.contextmanager
def opened_audio(path: FilePath, limit_s: float) -> Iterator[BinaryIO]:
    """Whatever is wrong with the file, while the block reads it, becomes an `AudioFileError`."""
    try:
        with Path(path).open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except NoAudio as fault:
        raise AudioFileError(f"{path} holds no audio: it {fault}.") from None
    except UnreadableAudio as fault:
        raise AudioFileError(f"{path} {fault}.") from None
    except AudioTooLong:
        raise AudioFileError(f"{path} is longer than {limit_s:g} seconds. Cut it into parts.") from None
    except OSError as error:
        raise AudioFileError(f"Cannot read {path}: {error.strerror}. Give the path of an audio file.") from None


def decode_clip(clip: bytes, rate: int) -> bytes:
    return b"".join(map(_pcm, _mono(_frames(clip), "s16", rate)))


def write_mp3(path: FilePath, clips: Iterable[Audio | bytes]) -> None:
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
    loop, size = asyncio.get_running_loop(), SAMPLE_RATE * frame_ms // 1000 * SAMPLE_BYTES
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
    frame = av.AudioFrame("s16", "mono", len(pcm) // SAMPLE_BYTES)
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
    return memoryview(frame.planes[0])[: frame.samples * SAMPLE_BYTES]


def _mono(frames: Iterable[av.AudioFrame], sample_format: str, rate: int) -> Iterator[av.AudioFrame]:
    # A resampler takes one kind of frame, and files that were joined may change kind on the way.
    for _, alike in itertools.groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler(sample_format, "mono", rate)
        for frame in itertools.chain(alike, [None]):
            yield from resampler.resample(frame)
