"""Whisper leaves out a quiet speaker who shares a clip with a loud one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from myra_asr.audio import Samples, in_samples

_BLOCK_SAMPLES = in_samples(32)
# A second, which no pause within an utterance lasts. Gain that followed the syllables would cost words.
_STRETCH_BLOCKS = 31
_LEAST_SHARE_OF_PEAK = 0.25
_MAX_GAIN = 100
_ONE_BIT = 2**-15


def levelled(audio: Samples) -> Samples:
    """Raises each stretch that stays far below the clip's peak. Most clips have none, and stay as they are."""
    peaks = np.maximum.reduceat(np.abs(audio), np.arange(0, len(audio), _BLOCK_SAMPLES)).clip(_ONE_BIT)
    stretches = sliding_window_view(np.pad(peaks, _STRETCH_BLOCKS - 1, constant_values=1), _STRETCH_BLOCKS).max(axis=1)
    # For each block, the peak of the quietest stretch that holds it.
    levels = sliding_window_view(stretches, _STRETCH_BLOCKS).min(axis=1)
    gains = np.clip(_LEAST_SHARE_OF_PEAK * peaks.max() / levels, 1, _MAX_GAIN)
    raised: Samples = audio * np.repeat(gains, _BLOCK_SAMPLES)[: len(audio)]
    return raised
