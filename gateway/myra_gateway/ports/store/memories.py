"""What a user has asked Myra to keep in mind. Only their own request writes here."""

from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.records import Memory
from myra_gateway.ports.store.tables import memories, users


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, user_id: UUID) -> list[Memory]:
        query = memories.select().where(memories.c.user_id == user_id).order_by("created_at", "id")
        return [Memory.from_row(row) for row in await self._database.read(query)]

    async def add(self, user_id: UUID, content: str, at_most: int) -> Memory | None:
        """Gives None when the user has `at_most` already."""

        def work(connection: sa.Connection) -> Memory | None:
            # Locks the user by writing, so that requests which race are counted one after the other.
            connection.execute(users.update().where(users.c.id == user_id).values(name=users.c.name))
            if (
                connection.execute(sa.select(sa.func.count()).where(memories.c.user_id == user_id)).scalar_one()
                >= at_most
            ):
                return None
            insert = memories.insert().values(user_id=user_id, content=content)
            return Memory.from_row(connection.execute(insert.returning(memories)).one())

        return await self._database.transact(work)

    async def change(self, user_id: UUID, memory_id: UUID, content: str) -> Memory | None:
        update = memories.update().where(memories.c.id == memory_id, memories.c.user_id == user_id)
        rows = await self._database.erase(update.values(content=content).returning(memories))
        return Memory.from_row(rows[0]) if rows else None

    async def delete(self, user_id: UUID, memory_id: UUID) -> bool:
        delete = memories.delete().where(memories.c.id == memory_id, memories.c.user_id == user_id)
        return bool(await self._database.erase(delete.returning(memories.c.id)))
