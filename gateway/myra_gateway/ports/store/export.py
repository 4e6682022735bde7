"""All that is stored about one user, table by table."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.audit import audit
from myra_gateway.ports.store.batches import ROWS
from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.media import media
from myra_gateway.ports.store.requests import requests
from myra_gateway.ports.store.run_tables import run_events, runs
from myra_gateway.ports.store.sharing import IS_OWNED, USER
from myra_gateway.ports.store.tables import conversations, members, memories, messages, projects, tokens, users


@dataclass(frozen=True)
class Section:
    table: sa.Table
    which: sa.ColumnElement[bool]
    # Columns with what the user said or wrote.
    words: tuple[str, ...] = ()
    # Columns that nobody gets.
    internal: tuple[str, ...] = ()

    async def rows(self, database: Database, user_id: UUID, *, with_words: bool) -> AsyncIterator[list[dict[str, Any]]]:
        """Oldest first, in batches."""
        table, hidden = self.table, self.internal + (() if with_words else self.words)
        order = [*([table.c.created_at] if "created_at" in table.c else []), *table.primary_key]
        first = sa.select(*(each for each in table.c if each.name not in hidden)).where(self.which)
        query = first = first.order_by(*order).limit(ROWS)
        while rows := [row._asdict() for row in await database.read(query, user=user_id)]:
            yield rows
            query = first.where(sa.tuple_(*order) > tuple(rows[-1][column.name] for column in order))


# The release before stores no author, and only in the user's own conversations.
_UNSIGNED = sa.select(messages.c.id).join(conversations).where(messages.c.author_id.is_(None), IS_OWNED)
_SIGNED = sa.select(messages.c.id).where(messages.c.author_id == USER)

SECTIONS = (
    Section(users, users.c.id == USER),
    Section(tokens, tokens.c.user_id == USER, internal=("digest",)),
    Section(projects, projects.c.id.in_(sa.select(members.c.project_id).where(members.c.user_id == USER))),
    Section(memories, memories.c.user_id == USER, words=("content",)),
    Section(conversations, IS_OWNED, words=("title", "model"), internal=("revision",)),
    Section(
        messages,
        messages.c.id.in_(sa.union_all(_SIGNED.correlate(None), _UNSIGNED.correlate(None))),
        words=("content",),
    ),
    Section(runs, runs.c.user_id == USER, internal=("replica", "expires_at")),
    Section(
        run_events, run_events.c.run_id.in_(sa.select(runs.c.id).where(runs.c.user_id == USER)), words=("payload",)
    ),
    Section(media, media.c.user_id == USER, internal=("audio",)),
    Section(requests, requests.c.user_id == USER),
    Section(audit, (audit.c.actor_id == USER) | (audit.c.target_id == USER)),
)
