"""Levels, joins and encodes the model's samples."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# Resampling and MP3 both overshoot a little, and must not clip.
_PEAK = 0.9
# 40 dB below the peak: the voices' own hiss lies under it.
_AUDIBLE = _PEAK / 100
# A soft consonant begins and fades below that level.
_LEAD_S = 0.02
_TAIL_S = 0.04


def tidy(samples: Samples, sample_rate: int, pause_s: float) -> Samples:
    """At one level, with the model's uneven silence at both ends replaced by the pause."""
    if not samples.any():
        return samples
    levelled = samples * (_PEAK / np.abs(samples).max())
    audible = np.flatnonzero(np.abs(levelled) > _AUDIBLE)
    start = max(0, audible[0] - round(_LEAD_S * sample_rate))
    end = audible[-1] + round(_TAIL_S * sample_rate)
    return np.pad(levelled[start:end], (0, round(pause_s * sample_rate)))


@dataclass(frozen=True)
class Clip:
    samples: Samples
    sample_rate: int

    @classmethod
    def join(cls, parts: Sequence[Samples], sample_rate: int) -> Self:
        return cls(np.concatenate([np.empty(0, np.float32), *parts]), sample_rate)

    @property
    def duration_ms(self) -> int:
        return round(1000 * len(self.samples) / self.sample_rate)

    def resampled(self, sample_rate: int) -> "Clip":
        if sample_rate == self.sample_rate:
            return self
        return Clip(soxr.resample(self.samples, self.sample_rate, sample_rate), sample_rate)

    def pcm(self) -> bytes:
        return np.asarray(np.rint(self.samples.clip(-1, 1) * np.iinfo(np.int16).max), "<i2").tobytes()

    def mp3(self) -> bytes:
        """libsndfile records the encoder's delay and padding in a header, from which a decoder leaves them out."""
        if not len(self.samples):
            return b""
        file = io.BytesIO()
        soundfile.write(file, self.samples, self.sample_rate, format="MP3")
        return file.getvalue()
