"""What a recognition may ask of Whisper. It cannot be told to ignore padding, so only equal shapes share a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from myra_asr.audio import Samples

# One row of the encoder's output: (frames, width).
Encoding = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Encode:
    audio: Samples
    window_samples: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.window_samples,)


@dataclass(frozen=True)
class Detect:
    encoding: Encoding

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.encoding),)


@dataclass(frozen=True)
class Read:
    encoding: Encoding
    language: str
    # Text that Whisper takes to have come before.
    hint: list[int]
    max_tokens: int
    # The VAD does not vouch for the sound, so it is worth a further pass to learn whether it is speech.
    is_doubtful: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.encoding), len(self.hint)
