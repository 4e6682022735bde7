"""Messages, and the one write gate that typed messages, turns and answers all pass."""

from dataclasses import fields
from typing import Any
from uuid import UUID, uuid4

import sqlalchemy as sa

from myra_gateway.ports.store.columns import now
from myra_gateway.ports.store.conversations import OWNED, ConversationNotFound, ConversationReadOnly, Conversations
from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.records import Author, Message
from myra_gateway.ports.store.tables import conversations, messages

# Words cannot be said again, so they wait out a restart or a failover of the database.
PATIENCE_S = 20.0

# Built once: building a statement costs more than running it.
_COLUMNS = [messages.c[field.name] for field in fields(Message)]
_ALL = sa.select(*_COLUMNS).join(conversations).where(OWNED).order_by(messages.c.position.desc())
_LAST = _ALL.limit(sa.bindparam("last"))
_LAST_IF_WRITABLE = _LAST.where(~conversations.c.read_only)
_THIS = (messages.c.id == sa.bindparam("message")) & (messages.c.conversation_id == sa.bindparam("conversation"))
_FIND = sa.select(*_COLUMNS).where(_THIS)
_INSERT = messages.insert().returning(*_COLUMNS)
_REWRITE = messages.update().where(_THIS).returning(*_COLUMNS)
_GATE = (
    conversations.update()
    .where(OWNED)
    .values(revision=conversations.c.revision + 1, updated_at=now())
    .returning(conversations.c.revision, conversations.c.read_only)
)


class Messages:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, user_id: UUID, conversation_id: UUID, last: int | None = None) -> list[Message]:
        """In the order in which they were stored."""
        return await self._read(_ALL if last is None else _LAST, user_id, conversation_id, last)

    async def of_writable(self, user_id: UUID, conversation_id: UUID, last: int) -> list[Message]:
        """The same, but raises as the write gate would."""
        found = await self._read(_LAST_IF_WRITABLE, user_id, conversation_id, last)
        if not found:
            await Conversations(self._database).check_writable(user_id, conversation_id)
        return found

    async def append(self, user_id: UUID, conversation_id: UUID, role: Author, content: str, **values: Any) -> Message:
        values = {"id": uuid4(), "role": role, "content": content} | values
        return await self._store(user_id, conversation_id, values)

    async def rewrite(self, user_id: UUID, conversation_id: UUID, message_id: UUID, content: str) -> Message:
        """Replaces a user message's text. If the row is gone, the text is appended under a new id."""
        values = {"id": uuid4(), "role": Author.USER, "content": content}
        return await self._store(user_id, conversation_id, values, replacing=message_id)

    async def _read(self, query: sa.Executable, owner: UUID, conversation: UUID, last: int | None) -> list[Message]:
        rows = await self._database.read(query, owner=owner, conversation=conversation, last=last)
        return [Message(*row) for row in reversed(rows)]

    async def _store(
        self, user_id: UUID, conversation_id: UUID, values: dict[str, Any], replacing: UUID | None = None
    ) -> Message:
        """Exactly once. The gate waits for an earlier try that is still committing, and its row is then found by id."""
        may_have_landed = False

        def work(connection: sa.Connection) -> Message:
            nonlocal may_have_landed
            position = _pass_gate(connection, user_id, conversation_id)
            row = None
            if replacing:
                change = {"message": replacing, "conversation": conversation_id, "content": values["content"]}
                row = connection.execute(_REWRITE, change).first()
            if row is None and may_have_landed:
                row = connection.execute(_FIND, {"message": values["id"], "conversation": conversation_id}).first()
            if row is None:
                may_have_landed = True
                row = connection.execute(
                    _INSERT, values | {"conversation_id": conversation_id, "position": position}
                ).one()
            return Message(*row)

        return await self._database.transact(work, repeatable=True, patience_s=PATIENCE_S)


def _pass_gate(connection: sa.Connection, user_id: UUID, conversation_id: UUID) -> int:
    """Locks the conversation by writing to it, and gives the next position."""
    row = connection.execute(_GATE, {"owner": user_id, "conversation": conversation_id}).first()
    if row is None:
        raise ConversationNotFound
    if row.read_only:
        raise ConversationReadOnly
    return int(row.revision)
