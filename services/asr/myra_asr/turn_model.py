"""Smart Turn: how finished a voice sounds."""

from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from myra_asr.audio import RATE, Samples
from myra_asr.onnx import open_session
from myra_service.model_cache import Kind

TURN_WINDOW_SAMPLES = 8 * RATE
# Keeps digital silence from dividing by zero; the value that the model was trained with.
_MIN_VARIANCE = 1e-7


class TurnModel:
    def __init__(self, path: Path) -> None:
        self._session = open_session(Kind.TURN, path, {"input_features"})
        self._log_mels = FeatureExtractor()

    def probability(self, audio: Samples) -> float:
        """`audio` is the end of a turn, and no longer than the window."""
        window = np.pad(audio, (TURN_WINDOW_SAMPLES - len(audio), 0))
        window = (window - window.mean()) / np.sqrt(window.var() + _MIN_VARIANCE)
        (output,) = self._session.run(None, {"input_features": self._log_mels(window, padding=0)[None]})
        return float(output.item())
