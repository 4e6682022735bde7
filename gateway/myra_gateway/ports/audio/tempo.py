"""Mono PCM made faster or slower, at the same pitch."""

import math

from myra_gateway.ports.audio.encoding import frame_of
from myra_gateway.ports.audio.filters import filtered, plane_of


def at_speed(pcm: bytes, sample_rate: int, speed: float) -> bytes:
    """From 0.25 to 4."""
    if speed == 1:
        return pcm
    # One pass does from a half to twice.
    steps = [speed] if 0.5 <= speed <= 2 else [math.sqrt(speed)] * 2
    frames = filtered([frame_of(pcm, sample_rate, 0)], *(("atempo", str(step)) for step in steps))
    return b"".join(plane_of(frame, 0) for frame in frames)
