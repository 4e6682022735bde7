"""A file in memory, to the PCM that the recogniser takes. Its kind is told from its bytes."""

import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from myra_gateway.pure.limits import SAMPLE_BYTES, SAMPLE_RATE

_SELF_CONTAINED = {
    # No playlist is among these, and the decoder could not open what one names.
    "format_whitelist": "wav,w64,mp3,flac,ogg,mov,matroska,aac,aiff,caf,au,amr,asf,mpeg,mpegts,avi",
    "protocol_whitelist": "none",
}
# Resampling from a rate far outside these takes gigabytes.
_SAMPLE_RATES = range(4000, 384_001)
_FAULTS = (av.FFmpegError, OSError, ValueError)


class UnreadableAudio(Exception):
    """The message completes "The file ..."."""


class AudioTooLong(Exception):
    pass


def check_length(file: bytes, limit_s: float) -> None:
    """Adds up the packets without decoding them: a header may lack the length, as a browser's does, or be wrong."""
    seconds = 0.0
    # What is wrong with the file is for `pcm_of` to say.
    with contextlib.suppress(*_FAULTS), _opened(file) as container:
        for packet in _packets(container):
            if packet.duration and packet.time_base:
                seconds += packet.duration * float(packet.time_base)
            if seconds > limit_s:
                raise AudioTooLong


def pcm_of(file: bytes, limit_s: float) -> Iterator[bytes]:
    """Frame by frame, so that no more is decoded than is asked for."""
    given = 0
    try:
        with _opened(file) as container:
            frames = _within(_frames(container), limit_s)
            # Files that were joined change their kind of frame on the way, and a resampler takes one kind.
            for _, alike in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
                resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
                for frame in itertools.chain(alike, [None]):
                    made = resampler.resample(frame)
                    given += sum(each.samples for each in made)
                    yield b"".join(bytes(each.planes[0])[: each.samples * SAMPLE_BYTES] for each in made)
    except _FAULTS:
        if given:
            raise UnreadableAudio(f"is damaged after {given / SAMPLE_RATE:.1f} seconds") from None
    if not given:
        raise UnreadableAudio("holds no audio. Give a WAV, MP3, FLAC, Ogg, M4A or WebM recording")


def _opened(file: bytes) -> InputContainer:
    return av.open(io.BytesIO(file), "r", options=_SELF_CONTAINED, metadata_errors="ignore")


def _packets(container: InputContainer) -> "Iterable[av.Packet[av.AudioStream]]":
    return container.demux(container.streams.audio[0]) if container.streams.audio else ()


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    fault = None
    for packet in _packets(container):
        # A recording that was broken off ends in half a packet. Only one in the middle stands for lost words.
        if fault and packet.size:
            raise fault
        try:
            yield from packet.decode()
        except av.InvalidDataError as error:
            # MP3 files that were strung together have their tags in the middle.
            if not bytes(packet).startswith((b"ID3", b"TAG")):
                fault = error


def _within(frames: Iterable[av.AudioFrame], limit_s: float) -> Iterator[av.AudioFrame]:
    seconds = 0.0
    for frame in frames:
        if frame.sample_rate not in _SAMPLE_RATES:
            raise UnreadableAudio(f"has a sample rate of {frame.sample_rate} Hz")
        seconds += frame.samples / frame.sample_rate
        if seconds > limit_s:
            raise AudioTooLong
        yield frame
