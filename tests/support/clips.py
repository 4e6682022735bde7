"""Playable clips for the fake synthesiser."""

import io

import numpy as np
import soundfile


def tone(seconds, rate=16000, hertz=440):
    return (10000 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype("<i2")


def clip(seconds):
    file = io.BytesIO()
    soundfile.write(file, tone(seconds, 22050), 22050, format="MP3")
    return file.getvalue()
