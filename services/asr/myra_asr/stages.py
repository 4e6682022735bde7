"""What a recognition may ask of its engine. It yields each request and is sent the result, so they can be batched."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Stage(Protocol):
    @property
    def shape(self) -> tuple[int, ...]:
        """What must be equal in all rows of a batch, for each to get the result that it would get alone."""


@dataclass(frozen=True)
class Delegate:
    """Work that is not the engine's own, and takes its turn on the same thread."""

    work: Callable[[], object]
    shape = ()


Steps = Generator[Stage, Any, T]


def can_share_batch(one: Stage, other: Stage) -> bool:
    return type(one) is type(other) and one.shape == other.shape


class Interrupted(Exception):
    """A batch was given up halfway, at the batcher's own request."""
