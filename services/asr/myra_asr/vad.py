"""Silero's voice activity detector, frame by frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from myra_asr.audio import RATE, Samples
from myra_asr.onnx import open_session
from myra_service.model_cache import Kind

# Both are fixed by the model, which wants the end of the frame before in front of each frame.
FRAME_SAMPLES = 512
_CONTEXT_SAMPLES = 64
# Silero's own pair: voice begins above the first, and lasts until it falls below the second.
VOICE_BEGINS = 0.5
VOICE_LASTS = 0.35
# The VAD is sure of nearly every spoken syllable, and of hardly any cough, door or note.
SURE_VOICE = 0.95
# Too faint or too brief for a syllable.
MIN_VOICE = 0.55
# Silero adapts to a loud speaker, and for seconds takes a quiet one for the background. A stream that forgets starts
# afresh after each pause of this length.
_PAUSE_FRAMES = 8
_RATE_INPUT = np.array(RATE, np.int64)


@dataclass(frozen=True, slots=True)
class Frame:
    speech_probability: float
    rms: float
    samples: int = FRAME_SAMPLES


class Vad:
    """The weights, which all streams share."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(Kind.VAD, path, {"input", "state", "sr"})

    def step(self, window: Samples, state: Samples) -> tuple[float, Samples]:
        probability, state = self._session.run(None, {"input": window[None], "state": state, "sr": _RATE_INPUT})
        return float(probability[0, 0]), state


class VadStream:
    def __init__(self, vad: Vad, *, forgets: bool = False) -> None:
        self._vad = vad
        self._forgets = forgets
        self._quiet_frames = 0
        self._state: Samples = np.zeros((2, 1, 128), np.float32)
        self._unjudged: Samples = np.zeros(_CONTEXT_SAMPLES, np.float32)

    def feed(self, audio: Samples) -> list[Frame]:
        self._unjudged = np.concatenate([self._unjudged, audio])
        frames = []
        while len(self._unjudged) >= _CONTEXT_SAMPLES + FRAME_SAMPLES:
            frames.append(self._judge(FRAME_SAMPLES))
        return frames

    def finish(self) -> list[Frame]:
        """The unfinished frame, if there is one, as if silence had followed. The stream is spent afterwards."""
        samples = len(self._unjudged) - _CONTEXT_SAMPLES
        self._unjudged = np.pad(self._unjudged, (0, FRAME_SAMPLES - samples))
        return [self._judge(samples)] if samples else []

    def _judge(self, samples: int) -> Frame:
        window = self._unjudged[: _CONTEXT_SAMPLES + FRAME_SAMPLES]
        self._unjudged = self._unjudged[FRAME_SAMPLES:]
        probability, self._state = self._vad.step(window, self._state)
        self._quiet_frames = self._quiet_frames + 1 if probability < VOICE_LASTS else 0
        if self._forgets and self._quiet_frames == _PAUSE_FRAMES:
            self._state, self._quiet_frames = np.zeros_like(self._state), 0
        return Frame(probability, float(window[_CONTEXT_SAMPLES:].std()), samples)
