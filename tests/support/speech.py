"""Speech for tests that must run without the recordings."""

import functools

import numpy as np
import soxr
from piper import PiperVoice, SynthesisConfig

RATE = 16000


@functools.cache
def _voice(path):
    return PiperVoice.load(path)


@functools.cache
def spoken(voice_path, text):
    """16 kHz PCM of the text, with no silence around it."""
    voice = _voice(voice_path)
    chunks = voice.synthesize(text, SynthesisConfig(volume=0.7))
    samples = soxr.resample(np.concatenate([c.audio_int16_array for c in chunks]), voice.config.sample_rate, RATE)
    loud = np.flatnonzero(np.abs(samples) > 200)
    return samples[loud[0] : loud[-1] + 1].tobytes()


def silence(seconds):
    return bytes(2 * round(seconds * RATE))
