"""Deletes what has outlived its time. Every replica does so, and they share the work by skipping each other's rows."""

import asyncio
import itertools

import sqlalchemy as sa
import structlog

from myra_gateway.ports.store.batches import HEAVY_ROWS, in_batches
from myra_gateway.ports.store.columns import now
from myra_gateway.ports.store.database import Database, StorageFault
from myra_gateway.ports.store.media import media
from myra_gateway.ports.store.requests import requests
from myra_gateway.ports.store.run_tables import runs
from myra_gateway.ports.store.tables import conversations, drivers, messages, slots, tenants, users
from myra_gateway.pure.runs import Status

log = structlog.get_logger()

SWEEP_S = 60.0
_DAY_S = 86_400
SWEEPS_BETWEEN_REWRITES = round(_DAY_S / SWEEP_S)

_LIMITED = sa.select(tenants.c.id, tenants.c.retention_days).where(tenants.c.retention_days.is_not(None))
_A_STREAM = sa.select(slots.c.user_id).where(slots.c.expires_at > now()).limit(1)
_IS_EMPTY = ~sa.exists().where(messages.c.conversation_id == conversations.c.id)
_IS_DRIVEN = sa.exists().where(drivers.c.conversation_id == conversations.c.id, drivers.c.expires_at > now())


async def keep_sweeping(database: Database) -> None:
    rewritten_at = 0
    for sweeps in itertools.count():
        try:
            await sweep(database)
            # A rewrite holds up every write, so it waits for a moment when nobody is talking.
            if sweeps - rewritten_at >= SWEEPS_BETWEEN_REWRITES and not await database.read(_A_STREAM):
                rewritten_at = sweeps
                await database.rewrite()
        except StorageFault:
            log.exception("sweep failed")
        await asyncio.sleep(SWEEP_S)


async def sweep(database: Database) -> int:
    """Gives the number of rows that it deleted."""
    deleted = await in_batches(database, media.delete(), media.c.expires_at <= now(), rows=1)
    for tenant in await database.read(_LIMITED):
        cutoff = now(sa.literal(-float(tenant.retention_days * _DAY_S)))
        # Read once: a clock in the condition would keep the database from using an index.
        [[before]] = await database.read(sa.select(cutoff))
        people = sa.select(users.c.id).where(users.c.tenant_id == tenant.id)
        theirs = conversations.c.user_id.in_(people)

        old = messages.c.conversation_id.in_(sa.select(conversations.c.id).where(theirs))
        deleted += await in_batches(database, messages.delete(), old & (messages.c.created_at < before))
        old_runs = runs.c.user_id.in_(people) & (runs.c.created_at < before) & (runs.c.status != Status.RUNNING)
        deleted += await in_batches(database, runs.delete(), old_runs, HEAVY_ROWS)
        emptied = theirs & (conversations.c.updated_at < before) & _IS_EMPTY & ~_IS_DRIVEN
        deleted += await in_batches(database, conversations.delete(), emptied)
        logged = (requests.c.tenant_id == tenant.id) & (requests.c.created_at < before)
        deleted += await in_batches(database, requests.delete(), logged)
    if deleted:
        log.info("swept", rows=deleted)
        await database.scrub()
    return deleted
