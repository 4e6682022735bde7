"""What a benchmark wants drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    style: Literal["line", "steps", "dashes", "dots"] = "line"


@dataclass(frozen=True)
class Plot:
    """Both axes start at 0. A point that is not finite is left out."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    y_most: float | None = None


@dataclass(frozen=True)
class Waterfall:
    title: str
    stages: tuple[str, ...]
    # For each side, when each stage ended.
    ends_ms: dict[str, tuple[float, ...]]


Figure = Plot | Waterfall
