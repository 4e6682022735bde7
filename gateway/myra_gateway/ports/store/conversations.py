"""Conversations. Every method is scoped to their owner, so another user's looks like none at all."""

from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.records import Conversation
from myra_gateway.ports.store.tables import conversations, messages

OWNED = (conversations.c.id == sa.bindparam("conversation")) & (conversations.c.user_id == sa.bindparam("owner"))
_GET = conversations.select().where(OWNED)


class ConversationNotFound(Exception):
    pass


class ConversationReadOnly(Exception):
    pass


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, user_id: UUID, title: str = "", model: str | None = None) -> Conversation:
        insert = conversations.insert().values(user_id=user_id, title=title, model=model)
        [row] = await self._database.write(insert.returning(conversations))
        return Conversation.from_row(row)

    async def get(self, user_id: UUID, conversation_id: UUID) -> Conversation:
        rows = await self._database.read(_GET, owner=user_id, conversation=conversation_id)
        if not rows:
            raise ConversationNotFound
        return Conversation.from_row(rows[0])

    async def check_writable(self, user_id: UUID, conversation_id: UUID) -> None:
        if (await self.get(user_id, conversation_id)).read_only:
            raise ConversationReadOnly

    async def page(
        self, user_id: UUID, limit: int, search: str = "", after: tuple[datetime, UUID] | None = None
    ) -> list[Conversation]:
        """The most recently written first. `after` is the `updated_at` and id that the last page ended on."""
        columns = conversations.c
        query = conversations.select().where(columns.user_id == user_id)
        if search:
            said = self._database.contains(messages.c.content, search)
            in_a_message = sa.exists().where(messages.c.conversation_id == columns.id, said)
            query = query.where(self._database.contains(columns.title, search) | in_a_message)
        if after:
            query = query.where(sa.tuple_(columns.updated_at, columns.id) < after)
        rows = await self._database.read(query.order_by(columns.updated_at.desc(), columns.id.desc()).limit(limit))
        return [Conversation.from_row(row) for row in rows]

    async def update(self, user_id: UUID, conversation_id: UUID, **values: Any) -> None:
        if values:
            update = conversations.update().where(OWNED).values(values)
            await self._database.write(update, owner=user_id, conversation=conversation_id)

    async def delete(self, user_id: UUID, conversation_id: UUID) -> None:
        delete = conversations.delete().where(OWNED).returning(conversations.c.id)
        if not await self._database.erase(delete, owner=user_id, conversation=conversation_id):
            raise ConversationNotFound
