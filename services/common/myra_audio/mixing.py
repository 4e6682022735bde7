"""Several channels, or several tracks, as one."""

import array
import itertools
from collections.abc import Iterable, Iterator, Sequence

import av

from myra_audio.filters import filtered, plane_of
from myra_audio.pcm import SAMPLE_RATE, SECOND_BYTES, swing

_AS_PCM = ("aformat", f"sample_fmts=s16p:sample_rates={SAMPLE_RATE}")
# Only channels that cancel each other have a difference this many times as loud as their mean.
_CANCELLED = 4
_BLOCK_BYTES = SECOND_BYTES // 10


def mix_channels(frames: Iterable[av.AudioFrame], channels: int) -> Iterator[bytes]:
    """FFmpeg's own mix drops the channel that it takes for a subwoofer's, which on a recorder is a microphone. And a
    balanced microphone in a stereo socket gives two opposite channels, whose mean is silence."""
    if channels == 1:
        yield from (plane_of(frame, 0) for frame in filtered(frames, _AS_PCM))
        return
    mean = "+".join(f"c{index}" for index in range(channels))
    difference = f"{1 / channels}*c0-{1 / channels}*c1"
    for frame in filtered(frames, ("pan", f"stereo|c0<{mean}|c1={difference}"), _AS_PCM):
        together, apart = plane_of(frame, 0), plane_of(frame, 1)
        yield apart if swing(apart) > _CANCELLED * swing(together) else together


def mix_tracks(tracks: Sequence[Iterable[bytes]]) -> Iterable[bytes]:
    if len(tracks) == 1:
        return tracks[0]
    return mix_channels(map(_side_by_side, itertools.zip_longest(*map(_in_blocks, tracks), fillvalue=b"")), len(tracks))


def _in_blocks(track: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for pcm in track:
        held += pcm
        while len(held) >= _BLOCK_BYTES:
            yield bytes(held[:_BLOCK_BYTES])
            del held[:_BLOCK_BYTES]
    if held:
        yield bytes(held)


def _side_by_side(blocks: Sequence[bytes]) -> av.AudioFrame:
    size = max(map(len, blocks))
    samples = array.array("h", bytes(size * len(blocks)))
    for channel, block in enumerate(blocks):
        samples[channel :: len(blocks)] = array.array("h", block.ljust(size, b"\0"))
    frame = av.AudioFrame("s16", f"{len(blocks)} channels", len(samples) // len(blocks))
    frame.planes[0].update(samples.tobytes())
    frame.sample_rate = SAMPLE_RATE
    return frame
