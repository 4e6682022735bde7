"""Levels and trims the model's samples."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# The RMS of speech whose peaks come near full scale only now and then.
_LEVEL = 0.14
# Peaks above the knee are bent towards the ceiling. Resampling and MP3 both overshoot a little, and must not clip.
_KNEE, _CEILING = 0.7, 0.95
# 40 dB below the peaks: the voices' own hiss lies under it.
_AUDIBLE = 0.009
# A soft consonant begins and fades below that level.
_LEAD_S = 0.02
_TAIL_S = 0.04


def gain_for(speech: Samples) -> float:
    """Brings a voice, of which this is a sample, to the common level. Its pauses do not count."""
    spoken = speech[np.abs(speech) > np.abs(speech).max() / 100]
    return _LEVEL / float(spoken.std())


def levelled(samples: Samples, gain: float) -> Samples:
    """Each sample is treated alone, so chunks join as the whole would."""
    louder = samples * np.float32(gain)
    peaks, room = np.abs(louder) > _KNEE, _CEILING - _KNEE
    louder[peaks] = np.sign(louder[peaks]) * (_KNEE + room * np.tanh((np.abs(louder[peaks]) - _KNEE) / room))
    return louder


def audible_range(samples: Samples, sample_rate: int) -> tuple[int, int]:
    """Without the model's uneven silence at both ends."""
    audible = np.flatnonzero(np.abs(samples) > _AUDIBLE)
    if not len(audible):
        return 0, 0
    start, end = int(audible[0]) - round(_LEAD_S * sample_rate), int(audible[-1]) + round(_TAIL_S * sample_rate)
    return max(0, start), min(len(samples), end)


def to_pcm(samples: Samples) -> bytes:
    return np.asarray(np.rint(samples.clip(-1, 1) * np.iinfo(np.int16).max), "<i2").tobytes()
