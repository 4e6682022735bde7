"""The shape of every list."""

from typing import Generic, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    # Pass it as `?cursor=` for the next page; null on the last.
    next_cursor: str | None = None
