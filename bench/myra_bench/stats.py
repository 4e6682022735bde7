"""Percentiles of waits, among which a failure is infinite."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


def percentile(values: Iterable[float], percent: int) -> float:
    """By nearest rank, so it is a value that occurred. Interpolating towards an infinite one has no meaning."""
    ordered = sorted(values)
    return ordered[max(0, math.ceil(len(ordered) * percent / 100) - 1)] if ordered else math.inf


def mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed) if listed else math.inf


def ratio(ours: float, theirs: float) -> float | None:
    """None if the other side has no figure: its failure is no proof of our speed."""
    return ours / theirs if 0 < theirs < math.inf else None


def in_ms(wait_ms: float) -> str:
    return f"{wait_ms:.0f} ms" if math.isfinite(wait_ms) else "never"


@dataclass(frozen=True)
class Spread:
    count: int
    p50_ms: float
    p95_ms: float

    @classmethod
    def of(cls, waits_ms: Iterable[float]) -> Self:
        listed = list(waits_ms)
        return cls(len(listed), percentile(listed, 50), percentile(listed, 95))

    def __str__(self) -> str:
        return f"{in_ms(self.p50_ms)} / {in_ms(self.p95_ms)}" if self.count else ""
