"""Each user's one stream. A slot is a row that expires, so a gateway that is killed frees its own."""

import asyncio
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store import Database
from myra_gateway.ports.store.columns import now
from myra_gateway.ports.store.database import Rows
from myra_gateway.ports.store.tables import slots

LEASE = timedelta(seconds=15)

_EXPIRY = now(sa.bindparam("lease_s", type_=sa.Float))
_RENEW = (
    slots.update()
    .where(slots.c.stream_id.in_(sa.bindparam("streams")))
    .values(expires_at=_EXPIRY)
    .returning(slots.c.stream_id)
)
_RELEASE = slots.delete().where(slots.c.user_id == sa.bindparam("user"), slots.c.stream_id == sa.bindparam("stream"))


class Slots:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._claims: dict[UUID, asyncio.Task[Rows]] = {}
        claim = database.insert(slots).values(expires_at=_EXPIRY)
        # A stream finds its own row when the answer to an earlier try was lost.
        is_free = (slots.c.expires_at <= now()) | (slots.c.stream_id == claim.excluded.stream_id)
        lease = {"stream_id": claim.excluded.stream_id, "expires_at": claim.excluded.expires_at}
        self._claim = claim.on_conflict_do_update(index_elements=["user_id"], set_=lease, where=is_free).returning(
            slots.c.user_id
        )

    async def claim(self, user_id: UUID, stream_id: UUID) -> bool:
        """Whatever comes of it, `release` must follow."""
        values = {"user_id": user_id, "stream_id": stream_id, "lease_s": LEASE.total_seconds()}
        claim = asyncio.create_task(self._database.write(self._claim, repeatable=True, **values))
        self._claims[stream_id] = claim
        return bool(await asyncio.shield(claim))

    async def renew(self, stream_ids: Collection[UUID]) -> set[UUID]:
        """Gives those whose lease had run out, as in an outage, and whose slot another stream took."""
        values = {"streams": list(stream_ids), "lease_s": LEASE.total_seconds()}
        rows = await self._database.write(_RENEW, repeatable=True, **values)
        return set(stream_ids) - {row.stream_id for row in rows}

    async def release(self, user_id: UUID, stream_id: UUID) -> None:
        # After a hang-up the claim may still be on its way, and would land behind the release.
        if claim := self._claims.pop(stream_id, None):
            await asyncio.gather(claim, return_exceptions=True)
        await self._database.write(_RELEASE, repeatable=True, user=user_id, stream=stream_id)
