"""Mono PCM made faster or slower, at the same pitch."""

import contextlib
import math

import av
import av.filter

from myra_gateway.ports.audio.encoding import frame_of
from myra_gateway.pure.limits import SAMPLE_BYTES


def at_speed(pcm: bytes, sample_rate: int, speed: float) -> bytes:
    """From 0.25 to 4."""
    if speed == 1:
        return pcm
    graph = av.filter.Graph()
    # One pass does from a half to twice.
    steps = [speed] if 0.5 <= speed <= 2 else [math.sqrt(speed)] * 2
    graph.link_nodes(
        graph.add_abuffer(format="s16", layout="mono", sample_rate=sample_rate),
        *(graph.add("atempo", str(step)) for step in steps),
        graph.add("abuffersink"),
    ).configure()
    graph.push(frame_of(pcm, sample_rate, 0))
    graph.push(None)
    made = bytearray()
    with contextlib.suppress(av.EOFError):
        while isinstance(frame := graph.pull(), av.AudioFrame):
            made += bytes(frame.planes[0])[: frame.samples * SAMPLE_BYTES]
    return bytes(made)
