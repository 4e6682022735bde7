"""Transactions, with their deadlines and their retries."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import sqlalchemy as sa
import structlog

from myra_gateway.ports import metrics
from myra_gateway.ports.store.driver import Driver, Mode, T, Work, root_cause
from myra_service.errors import SetupError

log = structlog.get_logger()

Rows = Sequence[sa.Row[*tuple[Any, ...]]]

PATIENCE_S = 8.0
START_PATIENCE_S = 2.0
PROBE_PATIENCE_S = 2.0
_CLOSE_PATIENCE_S = 2.0
_LONGEST_PAUSE_S = 0.5
SCRUB_PATIENCE_S = 5.0
_REWRITE_PATIENCE_S = 600.0

_PROBE = sa.text("SELECT version_num FROM alembic_version")


class StorageFault(Exception):
    """The database could not be read or written."""


@dataclass
class _Commit(Generic[T]):
    work: Work[T]
    was_sent: bool = False

    def __call__(self, connection: sa.Connection) -> T:
        result = self.work(connection)
        self.was_sent = True
        connection.commit()
        return result


class Database:
    """Cancelling a caller never cancels its statement, so no write is left half done and no connection torn.

    A fault that may pass, such as a restart of the server, is retried for as long as the caller's patience lasts.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.name = self._driver.name
        self.insert = self._driver.insert
        self.contains = self._driver.contains
        self._readers = asyncio.Semaphore(self._driver.readers)
        self._writers = asyncio.Semaphore(self._driver.writers)
        self._running: set[asyncio.Task[Any]] = set()
        self._scrubs: set[asyncio.Task[None]] = set()
        self._scrubbing = asyncio.Lock()

    async def aclose(self) -> None:
        for scrub in self._scrubs:
            scrub.cancel()
        if running := set(self._running):
            await asyncio.wait(running, timeout=_CLOSE_PATIENCE_S)
        for task in running:
            task.cancel()
        await self._driver.close()
        await asyncio.gather(*running, return_exceptions=True)

    async def is_answering(self) -> bool:
        try:
            return bool(await self._run(lambda c: c.execute(_PROBE).all(), Mode.READ, PROBE_PATIENCE_S))
        except StorageFault:
            return False

    async def read(self, statement: sa.Executable, **values: Any) -> Rows:
        return await self._run(lambda connection: connection.execute(statement, values).all(), Mode.READ, PATIENCE_S)

    async def look(self, work: Work[T]) -> T:
        """Several reads for the price of one hand-over. They need not see the same moment."""
        return await self._run(work, Mode.READ, PATIENCE_S)

    async def transact(self, work: Work[T], *, repeatable: bool = False, patience_s: float | None = None) -> T:
        """A commit that gets no answer may have landed. Only `repeatable` work is run again after that."""
        commit = _Commit(work)
        return await self._run(commit, Mode.WRITE, patience_s or PATIENCE_S, lambda: repeatable or not commit.was_sent)

    async def write(self, statement: sa.Executable, *, repeatable: bool = False, **values: Any) -> Rows:
        """Gives the rows of the statement's RETURNING, if it has one."""

        def work(connection: sa.Connection) -> Rows:
            result = connection.execute(statement, values)
            return result.all() if result.returns_rows else []

        return await self.transact(work, repeatable=repeatable)

    async def erase(self, statement: sa.Executable, **values: Any) -> Rows:
        """A delete that also clears the places where the old text would linger."""
        rows = await self.write(statement, **values)
        await self.scrub()
        return rows

    async def scrub(self) -> None:
        """Clears deleted text from the database's log. If a reader holds on to it, that happens in the background."""
        if self._driver.scrub:
            self._scrubs.add(scrub := asyncio.create_task(self._scrub_when_unread(self._driver.scrub)))
            scrub.add_done_callback(self._scrubs.discard)
            await asyncio.wait([scrub], timeout=SCRUB_PATIENCE_S)
            if not scrub.done():
                log.warning("deleted text stays in the database's files until a reader has finished")

    async def rewrite(self) -> None:
        """Leaves no trace of what was deleted. Every other write waits for it."""
        try:
            if (statement := self._driver.rewrite) is not None:
                await self.transact(lambda each: each.execute(statement).close(), patience_s=_REWRITE_PATIENCE_S)
        finally:
            await self.scrub()

    async def set_up(self, work: Work[T], mode: Mode = Mode.ALONE) -> T:
        """Repeatable work before the gateway serves, whose fault is the operator's to mend."""
        try:
            return await self._try_for(START_PATIENCE_S, _Commit(work), mode, lambda: True)
        except self._driver.faults as fault:
            raise SetupError(f"The database {self.name} cannot be opened: {self._driver.explain(fault)}") from None

    async def _run(
        self, work: Work[T], mode: Mode, patience_s: float, may_repeat: Callable[[], bool] = lambda: True
    ) -> T:
        task = asyncio.create_task(self._try_for(patience_s, work, mode, may_repeat))
        self._running.add(task)
        task.add_done_callback(self._finished)
        await asyncio.wait([task], timeout=patience_s)
        if not task.done() or task.cancelled():
            raise StorageFault("no answer in time")
        try:
            return task.result()
        except self._driver.faults as fault:
            raise StorageFault(type(fault).__name__) from fault

    async def _try_for(self, patience_s: float, work: Work[T], mode: Mode, may_repeat: Callable[[], bool]) -> T:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + patience_s
        places = self._readers if mode is Mode.READ else self._writers
        # The first retry is at once, since all that failed may be a connection from before a restart.
        pause_s = 0.0
        while True:
            async with asyncio.timeout_at(deadline if places.locked() else None):
                await places.acquire()
            try:
                return await self._driver.run(work, mode)
            except self._driver.faults as fault:
                if not (self._driver.may_pass(fault) and may_repeat() and loop.time() + pause_s < deadline):
                    raise
                metrics.database_faults.labels("retried").inc()
            finally:
                places.release()
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s + 0.02, _LONGEST_PAUSE_S)

    async def _scrub_when_unread(self, scrub: Work[bool]) -> None:
        async with self._scrubbing:
            while True:
                with contextlib.suppress(StorageFault):
                    if await self.transact(scrub):
                        return
                await asyncio.sleep(_LONGEST_PAUSE_S)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and isinstance(fault := task.exception(), self._driver.faults):
            metrics.database_faults.labels("failed").inc()
            # By its class, which names the cause. Its message may quote a user.
            log.warning("database failed", cause=type(root_cause(fault)).__name__)
