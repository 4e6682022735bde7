"""What every file becomes: 16 kHz mono, signed 16-bit."""

from collections.abc import Iterator

SAMPLE_RATE = 16_000
SAMPLE_BYTES = 2
SECOND_BYTES = SAMPLE_RATE * SAMPLE_BYTES

_SWING_STEP_SAMPLES = 7


def silence(seconds: float) -> Iterator[bytes]:
    samples = round(seconds * SAMPLE_RATE)
    for start in range(0, samples, SAMPLE_RATE):
        yield bytes(min(SAMPLE_RATE, samples - start) * SAMPLE_BYTES)


def swing(pcm: bytes | bytearray) -> int:
    """About the distance from the lowest sample to the highest. Unlike a peak, it is not raised by a DC offset."""
    samples = memoryview(pcm).cast("h")[::_SWING_STEP_SAMPLES].tolist()
    return max(samples) - min(samples) if samples else 0
