"""Messages, and the one write gate that typed messages, turns and answers all pass."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from myra_gateway.ports.store.conversations import ConversationNotFound, ConversationReadOnly, owned
from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.records import Author, Message
from myra_gateway.ports.store.tables import conversations, messages, utc_now


class Messages:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, user_id: UUID, conversation_id: UUID, last: int | None = None) -> list[Message]:
        """In the order in which they were stored."""
        query = messages.select().join(conversations).where(owned(user_id, conversation_id))
        rows = await self._database.read(query.order_by(messages.c.position.desc()).limit(last))
        return [Message.from_row(row) for row in reversed(rows)]

    async def append(self, user_id: UUID, conversation_id: UUID, role: Author, content: str, **values: Any) -> Message:
        async def work(connection: AsyncConnection) -> Message:
            position = await _pass_gate(connection, user_id, conversation_id)
            return await _insert(connection, conversation_id, position, role=role, content=content, **values)

        return await self._database.transact(work)

    async def rewrite(self, user_id: UUID, conversation_id: UUID, message_id: UUID, content: str) -> Message:
        """Replaces a user message's text. If the row is gone, the text is appended under a new id."""

        async def work(connection: AsyncConnection) -> Message:
            position = await _pass_gate(connection, user_id, conversation_id)
            update = messages.update().where(messages.c.id == message_id, messages.c.conversation_id == conversation_id)
            if row := (await connection.execute(update.values(content=content).returning(messages))).mappings().first():
                return Message.from_row(row)
            return await _insert(connection, conversation_id, position, role=Author.USER, content=content)

        return await self._database.transact(work)


async def _pass_gate(connection: AsyncConnection, user_id: UUID, conversation_id: UUID) -> int:
    """Locks the conversation by writing to it, and gives the next position."""
    touch = conversations.update().values(revision=conversations.c.revision + 1, updated_at=utc_now())
    returning = (conversations.c.revision, conversations.c.read_only)
    row = (await connection.execute(touch.where(owned(user_id, conversation_id)).returning(*returning))).first()
    if row is None:
        raise ConversationNotFound
    if row.read_only:
        raise ConversationReadOnly
    return int(row.revision)


async def _insert(connection: AsyncConnection, conversation_id: UUID, position: int, **values: Any) -> Message:
    insert = sa.insert(messages).values(conversation_id=conversation_id, position=position, **values)
    return Message.from_row((await connection.execute(insert.returning(messages))).mappings().one())
