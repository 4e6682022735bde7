"""A file in memory, to the PCM that the recogniser takes. Its kind is told from its bytes."""

import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from myra_gateway.ports.audio.filters import filtered, plane_of
from myra_gateway.pure.limits import SAMPLE_BYTES, SAMPLE_RATE

_SELF_CONTAINED = {
    # No playlist is among these, and the decoder could not open what one names.
    "format_whitelist": "wav,w64,mp3,flac,ogg,mov,matroska,aac,aiff,caf,au,amr,asf,mpeg,mpegts,avi",
    "protocol_whitelist": "none",
}
# Resampling from a rate far outside these takes gigabytes.
_SAMPLE_RATES = range(4000, 384_001)
_FAULTS = (av.FFmpegError, OSError, ValueError)
# A frame or two, as a recorded radio stream loses them: too little for a word.
_GLITCH_BYTES = 1500
# Only channels that cancel each other have a difference this many times as loud as their mean.
_CANCELLED = 4
_PEAK_STEP_SAMPLES = 7
# Timestamps are rounded, and a recorder's clock drifts.
_JITTER_S = 0.2


class UnreadableAudio(Exception):
    """The message completes "The file ..."."""


class AudioTooLong(Exception):
    pass


class _Clock:
    """How far the sound has come. It includes the gaps in a track, so that its times are those of the picture."""

    def __init__(self, container: InputContainer, limit_s: float) -> None:
        self.gaps_s = self._now_s = 0.0
        self._limit_s = limit_s
        self._origin_s = (container.start_time or 0) / av.time_base
        # In a broadcast's formats, a jump is where two recordings were joined.
        self._has_gaps = av.format.Flags.ts_discont not in av.format.Flags(container.format.flags)

    def advance(self, start_s: float | None, length_s: float) -> None:
        gap_s = start_s - self._origin_s - self._now_s if self._has_gaps and start_s is not None else 0
        if gap_s > _JITTER_S:
            self.gaps_s += gap_s
            self._now_s += gap_s
        self._now_s += length_s
        if self._now_s > self._limit_s:
            raise AudioTooLong


def check_length(file: bytes, limit_s: float) -> None:
    """Adds up the packets without decoding them: a header may lack the length, as a browser's does, or be wrong."""
    # Where the file is damaged is for `pcm_of` to say.
    with _opened(file) as container, contextlib.suppress(*_FAULTS):
        clock = _Clock(container, limit_s)
        for packet in container.demux(audio=0):
            tick_s = float(packet.time_base or 0)
            clock.advance(None if packet.pts is None else packet.pts * tick_s, (packet.duration or 0) * tick_s)


def pcm_of(file: bytes, limit_s: float) -> Iterator[bytes]:
    """Frame by frame, so that no more is decoded than is asked for."""
    given_s = filled_s = 0.0
    try:
        with _opened(file) as container:
            clock = _Clock(container, limit_s)
            # Files that were joined change their kind of frame on the way, and a filter takes one kind.
            stretches = itertools.groupby(
                _timed(_frames(container), clock),
                lambda f: (clock.gaps_s, f.layout.nb_channels, f.layout.name, f.format.name, f.rate),
            )
            for (gaps_s, channels, *_), alike in stretches:
                for pcm in itertools.chain(_silence(gaps_s - filled_s), _mixed(alike, channels)):
                    given_s += len(pcm) / SAMPLE_BYTES / SAMPLE_RATE
                    yield pcm
                filled_s = gaps_s
    except _FAULTS:
        if given_s:
            raise UnreadableAudio(f"is damaged after {given_s:.1f} seconds") from None
    if not given_s:
        raise UnreadableAudio("has a sound track that is empty, or in a codec that cannot be read")


def _opened(file: bytes) -> InputContainer:
    try:
        container = av.open(io.BytesIO(file), "r", options=_SELF_CONTAINED, metadata_errors="ignore")
    except _FAULTS:
        if file[4:8] == b"ftyp":
            raise UnreadableAudio("is an MP4 or M4A with no usable index, as when its end is cut off") from None
        fault = "is in no known format, or lacks its beginning" if file else "is empty"
        raise UnreadableAudio(f"{fault}. Give a WAV, MP3, FLAC, Ogg, M4A or WebM recording") from None
    if not container.streams.audio:
        container.close()
        raise UnreadableAudio("has no sound track")
    return container


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    lost_bytes = 0
    for packet in container.demux(audio=0):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            # MP3 files that were strung together have their tags in the middle.
            lost_bytes += 0 if bytes(packet).startswith((b"ID3", b"TAG")) else packet.size
            continue
        # A recording that was broken off ends in half a packet. Only a loss in the middle stands for lost words.
        if packet.size and lost_bytes > _GLITCH_BYTES:
            raise ValueError
        lost_bytes = 0
        yield from frames


def _timed(frames: Iterable[av.AudioFrame], clock: _Clock) -> Iterator[av.AudioFrame]:
    for frame in frames:
        if frame.sample_rate not in _SAMPLE_RATES:
            raise UnreadableAudio(f"has a sample rate of {frame.sample_rate} Hz")
        clock.advance(frame.time, frame.samples / frame.sample_rate)
        yield frame


def _silence(seconds: float) -> Iterator[bytes]:
    samples = round(seconds * SAMPLE_RATE)
    for start in range(0, samples, SAMPLE_RATE):
        yield bytes(min(SAMPLE_RATE, samples - start) * SAMPLE_BYTES)


def _mixed(frames: Iterable[av.AudioFrame], channels: int) -> Iterator[bytes]:
    """FFmpeg's own mix drops the channel that it takes for a subwoofer's, which on a recorder is a microphone. And a
    balanced microphone in a stereo socket gives two opposite channels, whose mean is silence."""
    mean = "+".join(f"c{index}" for index in range(channels))
    difference = "0.5*c0-0.5*c1" if channels == 2 else "0*c0"
    pan, wanted = f"stereo|c0<{mean}|c1={difference}", f"sample_fmts=s16p:sample_rates={SAMPLE_RATE}"
    for frame in filtered(frames, ("pan", pan), ("aformat", wanted)):
        together, apart = plane_of(frame, 0), plane_of(frame, 1)
        yield apart if _peak(apart) > _CANCELLED * _peak(together) else together


def _peak(pcm: bytes) -> int:
    return max(map(abs, memoryview(pcm).cast("h")[::_PEAK_STEP_SAMPLES]), default=0)
