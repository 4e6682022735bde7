"""Audio files to PCM and back. Both block, so they run on a thread."""

import io
import itertools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer

from myra_gateway.pure.limits import SAMPLE_BYTES, SAMPLE_RATE, Limits
from myra_gateway.wires.http.errors import Refusal

_SELF_CONTAINED = {
    # No playlist is among these, and the decoder could not open what one names.
    "format_whitelist": "wav,w64,mp3,flac,ogg,mov,matroska,aac,aiff,caf,au,amr,asf",
    "protocol_whitelist": "none",
}
# Resampling from a rate far outside these takes gigabytes.
_SAMPLE_RATES = range(4000, 384_001)


@dataclass(frozen=True)
class Format:
    name: str
    mime_type: str
    codec: str


FORMATS = (Format("mp3", "audio/mpeg", "libmp3lame"), Format("wav", "audio/wav", "pcm_s16le"))


def encode(pcm: bytes, sample_rate: int, wanted: Format) -> bytes:
    frame = av.AudioFrame("s16", "mono", len(pcm) // SAMPLE_BYTES)
    frame.planes[0].update(pcm)
    frame.sample_rate, frame.pts = sample_rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format=wanted.name) as container:
        stream = container.add_stream(wanted.codec, rate=sample_rate, layout="mono", bit_rate=64_000)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def decode(file: bytes, limits: Limits) -> bytes:
    """Gives the PCM that a session takes."""
    pcm = bytearray()
    try:
        with av.open(io.BytesIO(file), "r", options=_SELF_CONTAINED, metadata_errors="ignore") as container:
            frames = _within(_frames(container) if container.streams.audio else [], limits)
            # Files that were joined change their kind of frame on the way, and a resampler takes one kind.
            for _, alike in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
                resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
                for frame in itertools.chain.from_iterable(map(resampler.resample, itertools.chain(alike, [None]))):
                    pcm += memoryview(frame.planes[0])[: frame.samples * SAMPLE_BYTES]
    except (av.FFmpegError, OSError, ValueError):
        if pcm:
            raise _unreadable(f"is damaged after {len(pcm) / SAMPLE_BYTES / SAMPLE_RATE:.1f} seconds") from None
    if not pcm:
        raise _unreadable("holds no audio. Give a WAV, MP3, FLAC, Ogg, M4A or WebM recording")
    return bytes(pcm)


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # MP3 files that were strung together have their tags in the middle.
            if not bytes(packet).startswith((b"ID3", b"TAG")):
                raise


def _within(frames: Iterable[av.AudioFrame], limits: Limits) -> Iterator[av.AudioFrame]:
    seconds, deadline = 0.0, time.monotonic() + limits.fetch_s
    for frame in frames:
        if frame.sample_rate not in _SAMPLE_RATES:
            raise _unreadable(f"has a sample rate of {frame.sample_rate} Hz")
        if time.monotonic() > deadline:
            raise _unreadable(f"could not be decoded in {limits.fetch_s:g} seconds")
        seconds += frame.samples / frame.sample_rate
        if seconds > limits.file_s:
            raise Refusal(400, "content_too_long", f"The audio is longer than {limits.file_s:g} seconds.")
        yield frame


def _unreadable(fault: str) -> Refusal:
    return Refusal(400, "audio_unreadable", f"The file at audio.url {fault}.")
