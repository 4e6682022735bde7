"""Changes to many rows, made in pieces so that no turn waits long behind one."""

import sqlalchemy as sa

from myra_gateway.ports.store.database import Database

ROWS = 500
# Of rows that each take many others with them.
HEAVY_ROWS = 20


async def in_batches(
    database: Database, change: sa.Delete | sa.Update, which: sa.ColumnElement[bool], rows: int = ROWS
) -> int:
    """`change` must take a row out of `which`. Rows that another replica is working on are left to it."""
    key = change.table.primary_key
    batch = sa.select(*key).where(which).limit(rows).with_for_update(skip_locked=True).correlate(None)
    statement = change.where(sa.tuple_(*key).in_(batch))
    total = 0
    # Looking for work takes no lock, and mostly there is none.
    if not await database.read(sa.select(*key).where(which).limit(1)):
        return total
    while count := await database.transact(lambda connection: connection.execute(statement).rowcount, repeatable=True):
        total += count
    return total
