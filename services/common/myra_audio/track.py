"""One sound track of a recording, as PCM."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from myra_audio import amr
from myra_audio.errors import NoAudio, UnreadableAudio
from myra_audio.holes import GLITCH_BYTES, JITTER_S, demuxed, needs_all_streams, unbroken
from myra_audio.mixing import mix_channels
from myra_audio.pcm import silence
from myra_audio.window import Window

FAULTS = (av.FFmpegError, OSError, ValueError)

_SELF_CONTAINED = {
    # No playlist is among these, and the decoder could not open what one names.
    "format_whitelist": (
        "wav,w64,mp3,flac,ogg,mov,matroska,aac,aiff,caf,au,amr,asf,mpeg,mpegts,avi,flv,ac3,eac3,wv,nistsphere"
    ),
    "protocol_whitelist": "none",
}
# Resampling from a rate far outside these takes gigabytes.
_SAMPLE_RATES = range(4000, 384_001)
# A recording that was broken off ends in half a packet, and some recorders fill up their last block.
_BROKEN_END_S = 1
# An encoder's delay, and the rest of its last frame. HE-AAC has the most.
_PADDING_SAMPLES = 8192
_MOST_PADDING_S = 0.5
_ROUNDING_S = 0.01


@dataclass(frozen=True)
class Track:
    file: Window
    format: str | None
    index: int
    is_default: bool
    language: str | None
    # How much longer it may be than what was encoded.
    padding_s: float

    def length_s(self, most_s: float) -> float:
        """Adds up the packets without decoding them, until they pass `most_s`. A header may lack the length, as a
        browser's does, or be wrong."""
        length_s = 0.0
        # Where the file is damaged is for `pcm` to say.
        with self._opened() as container, contextlib.suppress(*FAULTS):
            origin_s = _origin_s(container)
            for packet in demuxed(container, self.index):
                tick_s = float(packet.time_base or 0)
                if origin_s is not None and packet.pts is not None:
                    length_s = packet.pts * tick_s - origin_s
                length_s += (packet.duration or 0) * tick_s
                if length_s > most_s:
                    break
        return length_s

    def pcm(self) -> Iterator[bytes]:
        """Its gaps are filled, so that its times are those of the picture."""
        filled_s = 0.0
        with self._opened() as container:
            # A recording may change its kind of frame on the way, and a filter takes one kind.
            frames = _with_gaps(self._frames(container), _origin_s(container))
            for (gaps_s, channels, *_), alike in itertools.groupby(frames, lambda each: (each[0], *_kind(each[1]))):
                yield from silence(gaps_s - filled_s)
                yield from mix_channels((frame for _, frame in alike), channels)
                filled_s = gaps_s

    def _opened(self) -> InputContainer:
        container = open_recording(self.file, self.format)
        for stream in container.streams:
            if stream.index != self.index and not needs_all_streams(container):
                stream.discard = Discard.all
        return container

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        stream = container.streams[self.index]
        assert isinstance(stream, av.AudioStream)
        lost_bytes, lost_s = 0, 0.0
        for packet in unbroken(container, self.index, self.file):
            try:
                frames = _decoded(stream.codec_context, packet)
            except av.FFmpegError:
                if not bytes(packet).startswith((b"ID3", b"TAG")):
                    lost_bytes += packet.size
                    lost_s += float((packet.duration or 0) * packet.time_base)
                continue
            if (packet.size and lost_bytes > GLITCH_BYTES) or lost_s > _BROKEN_END_S:
                raise ValueError
            lost_bytes, lost_s = 0, 0.0
            yield from frames


def open_recording(file: Window, known_format: str | None) -> InputContainer:
    if file.at(0, 4) == b"RIFX":
        # FFmpeg would take its samples for little-endian ones, which is noise.
        raise UnreadableAudio("is a big-endian WAV. Save it again as an ordinary WAV")
    fresh = cast(BinaryIO, Window(file.file, file.start, file.size, file.corrections))
    try:
        return av.open(fresh, "r", known_format, options=_SELF_CONTAINED, metadata_errors="ignore")
    except FAULTS:
        if file.at(4, 4) == b"ftyp":
            raise UnreadableAudio("is an MP4 or M4A with no usable index, as when its end is cut off") from None
        fault = "is in no known format, or lacks its beginning" if file.size else "is empty"
        raise NoAudio(f"{fault}. Give a WAV, MP3, FLAC, Ogg, M4A or WebM recording") from None


def tracks_of(container: InputContainer, file: Window, known_format: str | None) -> list[Track]:
    """Those that can be decoded."""
    if not container.streams.audio:
        raise NoAudio("has no sound track")
    return [
        Track(file, known_format, each.index, Disposition.default in each.disposition, each.language, _padding_s(each))
        for each in container.streams.audio
        if each.codec_context is not None
    ]


def _padding_s(stream: av.AudioStream) -> float:
    if stream.codec_context.name.startswith(("pcm_", "flac")):
        return _ROUNDING_S
    return min(_PADDING_SAMPLES / (stream.codec_context.sample_rate or 1), _MOST_PADDING_S)


def _origin_s(container: InputContainer) -> float | None:
    """None where timestamps cannot show a gap. In a broadcast's formats, a jump is where two recordings were joined,
    and a bare stream's timestamps are FFmpeg's own count."""
    kind = container.format.name
    # Joined Ogg files have been parted before.
    jumps = av.format.Flags.ts_discont in av.format.Flags(container.format.flags) and kind != "ogg"
    return None if jumps or kind in ("mp3", "aac") else (container.start_time or 0) / av.time_base


def _decoded(decoder: av.AudioCodecContext, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
    if decoder.name not in amr.DECODERS:
        return packet.decode()
    frames = list(amr.decode(decoder, bytes(packet)))
    if frames:
        frames[0].pts, frames[0].time_base = packet.pts, packet.time_base
    return frames


def _kind(frame: av.AudioFrame) -> tuple[int, str, str, int]:
    return frame.layout.nb_channels, frame.layout.name, frame.format.name, frame.rate


def _with_gaps(frames: Iterator[av.AudioFrame], origin_s: float | None) -> Iterator[tuple[float, av.AudioFrame]]:
    """Each frame, after the seconds of all gaps before it."""
    gaps_s = now_s = 0.0
    for frame in frames:
        if frame.sample_rate not in _SAMPLE_RATES:
            raise UnreadableAudio(f"has a sample rate of {frame.sample_rate} Hz")
        gap_s = 0 if origin_s is None or frame.time is None else frame.time - origin_s - now_s
        if gap_s > JITTER_S:
            gaps_s += gap_s
            now_s += gap_s
        now_s += frame.samples / frame.sample_rate
        yield gaps_s, frame
