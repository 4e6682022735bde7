"""SQLite in WAL mode, for one host."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from myra_gateway.ports.store.driver import Mode, T, Work, root_cause
from myra_gateway.ports.store.search import spellings
from myra_service.errors import first_line

_PATIENT = "busy_timeout=5000"
# `secure_delete` overwrites deleted text, which would otherwise stay in free pages.
_PRAGMAS = (_PATIENT, "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON")


class Sqlite:
    """A whole transaction goes to a thread at once: handing over each call costs more than running it."""

    readers = 4
    # SQLite has one writer, and makes the others poll for their turn. This queues them instead.
    writers = 1
    faults: tuple[type[Exception], ...] = (sa.exc.SQLAlchemyError, OSError)
    # `secure_delete` misses the copy that a row may leave behind in a page when it is moved.
    rewrite: sa.Executable | None = sa.text("VACUUM")

    def __init__(self, file: Path) -> None:
        self.name = str(file)
        self.scrub: Work[bool] | None = _empty_log
        size = self.readers + self.writers
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=self.name), pool_size=size, hide_parameters=True
        )
        sa.event.listen(self._engine, "connect", _prepare)
        self._threads = ThreadPoolExecutor(size, "sqlite")

    def insert(self, table: sa.Table) -> Any:
        return insert(table)

    def contains(self, column: sa.ColumnElement[str], text: str) -> sa.ColumnElement[bool]:
        # GLOB has no escape but a set, and a set that opens with ^ is negated.
        sets = "".join(each if each == "^" else f"[{each}]" for each in spellings(text))
        return column.bool_op("GLOB")(f"*{sets}*")

    async def run(self, work: Work[T], mode: Mode) -> T:
        def connected() -> T:
            with self._engine.connect() as connection:
                if mode is Mode.ALONE:
                    # The driver would otherwise commit each table on its own, and a crash leave half a schema.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._threads, connected)

    def may_pass(self, fault: Exception) -> bool:
        return str(getattr(root_cause(fault), "sqlite_errorname", "")).startswith("SQLITE_BUSY")

    def explain(self, fault: Exception) -> str:
        return f"{first_line(root_cause(fault))}. Check --data-dir or MYRA_DATABASE_URL."

    async def close(self) -> None:
        self._threads.shutdown()
        self._engine.dispose()


def _empty_log(connection: sa.Connection) -> bool:
    """Gives up soon on a reader, such as a backup, because no turn can be stored while it waits."""
    connection.exec_driver_sql("PRAGMA busy_timeout=20").close()
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA {_PATIENT}").close()


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}").close()
    connection.create_function("utc_in", 1, _utc_in)


def _utc_in(seconds: float) -> str:
    """SQLite's own clock stops at milliseconds, too coarse to order by."""
    return (datetime.now(UTC) + timedelta(seconds=seconds)).replace(tzinfo=None).isoformat(" ", "microseconds")
