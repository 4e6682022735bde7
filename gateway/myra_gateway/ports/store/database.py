"""Connections and transactions."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from myra_service.errors import SetupError, first_line

T = TypeVar("T")

_MIGRATIONS = Path(__file__).with_name("migrations")
_DEADLINE_S = 8
# `secure_delete` overwrites deleted text, which would otherwise stay in free pages.
_PRAGMAS = ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON", "busy_timeout=5000")


class StorageFault(Exception):
    """The database could not be read or written."""


class Database:
    """Cancelling a caller never cancels its statement, so no write is left in doubt and no connection torn."""

    def __init__(self, url: str | sa.URL) -> None:
        self._engine = create_async_engine(url, hide_parameters=True)
        sa.event.listen(self._engine.sync_engine, "connect", _prepare_sqlite)
        # SQLite has one writer, and makes the others poll for their turn. This queues them instead.
        self._writer = asyncio.Lock()
        self._running: set[asyncio.Task[Any]] = set()

    async def migrate(self) -> None:
        def upgrade(connection: sa.Connection) -> None:
            # The driver would otherwise commit each table on its own, and a crash leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")

        where = self._engine.url.database
        try:
            async with self._engine.begin() as connection:
                await connection.run_sync(upgrade)
        except sa.exc.DBAPIError as error:
            raise SetupError(
                f"The database {where} cannot be opened: {first_line(error.orig or error)}. "
                "Check --data-dir or MYRA_DATABASE_URL."
            ) from None
        except CommandError:
            raise SetupError(f"The database {where} was written by a newer release. Upgrade myra-voice.") from None

    async def close(self) -> None:
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._engine.dispose()

    async def is_answering(self) -> bool:
        try:
            return bool(await self.read(sa.text("SELECT version_num FROM alembic_version")))
        except StorageFault:
            return False

    async def read(self, statement: sa.Executable) -> Sequence[sa.RowMapping]:
        async def run() -> Sequence[sa.RowMapping]:
            async with self._engine.connect() as connection:
                return (await connection.execute(statement)).mappings().all()

        return await self._to_the_end(run)

    async def transact(self, work: Callable[[AsyncConnection], Awaitable[T]]) -> T:
        async def run() -> T:
            async with self._writer, self._engine.begin() as connection:
                return await work(connection)

        return await self._to_the_end(run)

    async def write(self, statement: sa.Executable) -> Sequence[sa.RowMapping]:
        """Gives the rows of the statement's RETURNING, if it has one."""

        async def work(connection: AsyncConnection) -> Sequence[sa.RowMapping]:
            result = await connection.execute(statement)
            return result.mappings().all() if result.returns_rows else []

        return await self.transact(work)

    async def erase(self, statement: sa.Executable) -> Sequence[sa.RowMapping]:
        """A delete that also empties the write-ahead log, where the old text would linger."""
        rows = await self.write(statement)
        await self.write(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))
        return rows

    async def _to_the_end(self, run: Callable[[], Awaitable[T]]) -> T:
        async def guarded() -> T:
            try:
                async with asyncio.timeout(_DEADLINE_S):
                    return await run()
            except (sa.exc.SQLAlchemyError, OSError) as error:
                raise StorageFault(type(error).__name__) from error

        task = asyncio.create_task(guarded())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await asyncio.shield(task)


def _prepare_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for pragma in _PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
    # SQLite's own knows only ASCII, so a search for "über" would miss "Über".
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
