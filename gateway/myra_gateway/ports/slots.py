"""Each user's one stream. A slot is a row that expires, so a gateway that is killed frees its own."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy.dialects.sqlite import insert

from myra_gateway.ports.store import Database
from myra_gateway.ports.store.tables import slots, utc_now

LEASE = timedelta(seconds=15)


class Slots:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, user_id: UUID, stream_id: UUID) -> bool:
        now = utc_now()
        lease = {"stream_id": stream_id, "expires_at": now + LEASE}
        claim = insert(slots).values(user_id=user_id, **lease)
        claim = claim.on_conflict_do_update(["user_id"], set_=lease, where=slots.c.expires_at <= now)
        return bool(await self._database.write(claim.returning(slots.c.user_id)))

    async def renew(self, stream_ids: Collection[UUID]) -> None:
        renew = slots.update().where(slots.c.stream_id.in_(stream_ids)).values(expires_at=utc_now() + LEASE)
        await self._database.write(renew)

    async def release(self, user_id: UUID, stream_id: UUID) -> None:
        await self._database.write(slots.delete().where(slots.c.user_id == user_id, slots.c.stream_id == stream_id))
