"""A faulty sound card adds a constant to every sample. The VAD then misses speech, above all quiet speech."""

import numpy as np

# 128 ms, over which speech averages out.
_WINDOW_SAMPLES = 2048
# A mean up to this is left in, so that ordinary audio passes unchanged. From twice as much on, all of it goes.
_HARMLESS = 200


class DcBlocker:
    """Subtracts the recent mean. It adds no delay, and its result does not depend on how the audio is cut up."""

    def __init__(self) -> None:
        self._recent = np.zeros(_WINDOW_SAMPLES, np.int64)
        self._seen_samples = 0

    def feed(self, pcm: bytes) -> bytes:
        samples = np.frombuffer(pcm, "<i2")
        both = np.concatenate([self._recent, samples])
        sums = self._recent.sum() + np.cumsum(samples - both[: len(samples)])
        counts = np.minimum(self._seen_samples + np.arange(1, len(samples) + 1), _WINDOW_SAMPLES)
        self._recent = both[-_WINDOW_SAMPLES:]
        self._seen_samples += len(samples)
        means = sums // counts
        # A stream's first samples have a mean also without an offset, so the evidence is spread over a whole window.
        excess = np.maximum(np.abs(sums) - _HARMLESS * _WINDOW_SAMPLES, 0) // counts
        offsets = np.sign(means) * np.minimum(np.abs(means), 2 * excess)
        return bytes((samples - offsets).clip(-32768, 32767).astype("<i2").data) if offsets.any() else pcm
