"""The log-mels that Parakeet was trained on."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from myra_asr.audio import RATE, Samples, in_samples

_HOP_SAMPLES = in_samples(10)
_WINDOW = np.hanning(in_samples(25)).astype(np.float32)
_FFT_SAMPLES = 512
_FILTERS = FeatureExtractor.get_mel_filters(RATE, _FFT_SAMPLES, n_mels=128).astype(np.float32).T
_PRE_EMPHASIS = 0.97
_MIN_POWER = 2**-24
_MIN_DEVIATION = 1e-5
# Quiet speech would sink below `_MIN_POWER`, so it is raised to an ordinary level, by 40 dB at most.
_ORDINARY_PEAK = 0.25
_MAX_GAIN = 100


def log_mels(audio: Samples) -> Samples:
    """(frames, bands), each band normalised over the clip."""
    audio = audio * max(1.0, _ORDINARY_PEAK / float(np.abs(audio).max(initial=_ORDINARY_PEAK / _MAX_GAIN)))
    frames = max(2, len(audio) // _HOP_SAMPLES)
    emphasised = np.concatenate([audio[:1], audio[1:] - _PRE_EMPHASIS * audio[:-1]])
    padded = np.pad(emphasised, (len(_WINDOW) // 2, len(_WINDOW)))
    windows = sliding_window_view(padded, len(_WINDOW))[::_HOP_SAMPLES][:frames]
    logs = np.log(np.abs(np.fft.rfft(windows * _WINDOW, _FFT_SAMPLES)) ** 2 @ _FILTERS + _MIN_POWER)
    normalised: Samples = (logs - logs.mean(axis=0)) / (logs.std(axis=0, ddof=1) + _MIN_DEVIATION)
    return normalised
