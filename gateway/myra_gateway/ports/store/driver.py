"""What differs between the two databases."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa

T = TypeVar("T")
# It runs on a thread or a greenlet, may run more than once, and does nothing but use its connection.
Work = Callable[[sa.Connection], T]


class Mode(Enum):
    READ = auto()
    WRITE = auto()
    # One transaction at a time among all processes, which may take minutes and change the schema.
    ALONE = auto()


class Driver(Protocol):
    # For messages. It holds no secret.
    name: str
    readers: int
    writers: int
    # Whatever `run` raises when the database, and not the work, has failed.
    faults: tuple[type[Exception], ...]
    # What must follow a delete for the text to leave the database's log, if anything can. It says whether it could.
    scrub: Work[bool] | None
    # Writes the files anew, from the rows that are left.
    rewrite: sa.Executable | None

    def insert(self, table: sa.Table) -> Any:
        """The dialect's own, which knows ON CONFLICT."""

    def contains(self, column: sa.ColumnElement[str], text: str) -> sa.ColumnElement[bool]:
        """Whether the column holds the text, in any case."""

    async def run(self, work: Work[T], mode: Mode) -> T:
        """Ends in bounded time. What the work has not committed is rolled back."""

    def may_pass(self, fault: Exception) -> bool:
        """Whether the same work is worth another try."""

    def explain(self, fault: Exception) -> str:
        """The cause and its mend. It may quote a statement's values, so it is for the start only."""

    async def close(self) -> None: ...


def root_cause(fault: Exception) -> BaseException:
    """The driver's own error, out of SQLAlchemy's wrappers."""
    inner = fault.orig if isinstance(fault, sa.exc.DBAPIError) else None
    return fault if inner is None else inner.__cause__ or inner
