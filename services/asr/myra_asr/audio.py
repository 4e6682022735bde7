"""The service's one audio format, and a stream's recent past."""

import numpy as np
from numpy.typing import NDArray

RATE = 16000
Samples = NDArray[np.float32]

_FULL_SCALE = 32768


def in_samples(ms: int) -> int:
    return ms * RATE // 1000


def from_pcm(pcm: bytes | bytearray) -> Samples:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(_FULL_SCALE)


def to_pcm(audio: Samples) -> bytes:
    return np.rint(audio * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype("<i2").tobytes()


class AudioBuffer:
    """Recent audio, addressed by position in the stream."""

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._start_sample = 0

    @property
    def end_sample(self) -> int:
        return self._start_sample + len(self._pcm) // 2

    def append(self, pcm: bytes) -> None:
        self._pcm += pcm

    def read(self, start_sample: int, end_sample: int) -> Samples:
        """Silence lies before the stream's start: Whisper mishears a first word that has none in front of it."""
        if start_sample < 0:
            return np.pad(self.read(0, end_sample), (-start_sample, 0))
        assert self._start_sample <= start_sample <= end_sample <= self.end_sample
        return from_pcm(self._pcm[2 * (start_sample - self._start_sample) : 2 * (end_sample - self._start_sample)])

    def forget_before(self, sample: int) -> None:
        if sample > self._start_sample:
            del self._pcm[: 2 * (sample - self._start_sample)]
            self._start_sample = sample
