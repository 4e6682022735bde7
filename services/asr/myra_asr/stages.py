"""What a recognition may ask of Whisper. It yields each request and is sent the result, so requests can be batched."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from myra_asr.audio import Samples

T = TypeVar("T")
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

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.encoding), len(self.hint)


Stage = Encode | Detect | Read
Steps = Generator[Stage, Any, T]


def can_share_batch(one: Stage, other: Stage) -> bool:
    """Whisper cannot be told to ignore padding, so a row that was padded to fit another would read differently."""
    return type(one) is type(other) and one.shape == other.shape
