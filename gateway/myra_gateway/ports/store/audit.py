"""Who did which admin action, to what. It holds ids, flags, numbers and the names of fields, and never their text."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any
from uuid import UUID, uuid4

import sqlalchemy as sa
import structlog

from myra_gateway.ports.store.columns import belongs_to, metadata, record
from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.paging import Position, newest_first
from myra_gateway.ports.store.records import Record

log = structlog.get_logger()

_WITHHELD = "(text)"

audit = sa.Table(
    "audit",
    metadata,
    *record(),
    belongs_to("tenant_id", "tenants.id"),
    # Neither refers to a row: an entry outlives both.
    sa.Column("actor_id", sa.Uuid, nullable=False),
    sa.Column("target_id", sa.Uuid, nullable=False),
    sa.Column("action", sa.String(64), nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)


@dataclass(frozen=True)
class AuditEntry(Record):
    tenant_id: UUID
    actor_id: UUID
    action: str
    target_id: UUID
    details: dict[str, Any]


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def record(
        self,
        actor_id: UUID,
        action: str,
        tenant_id: UUID,
        target_id: UUID,
        details: Mapping[str, Any] | None = None,
        *,
        verbatim: Mapping[str, Any] | None = None,
    ) -> None:
        """`tenant_id` is the target's. `details` may be a request's whole body, since its text is left out here.

        `verbatim` is for names from the operator's own settings.
        """
        # Also in the gateway's log, because the action has happened even if the database fails now.
        log.info("admin action", action=action, actor_id=str(actor_id), target_id=str(target_id))
        insert = self._database.insert(audit).values(
            id=uuid4(),
            tenant_id=tenant_id,
            actor_id=actor_id,
            action=action,
            target_id=target_id,
            details={name: _without_text(value) for name, value in (details or {}).items()} | dict(verbatim or {}),
        )
        await self._database.write(insert.on_conflict_do_nothing(), repeatable=True)

    async def page(self, tenant_id: UUID | None, limit: int, after: Position | None) -> list[AuditEntry]:
        """Of one tenant, or of all."""
        query = audit.select().where(audit.c.tenant_id == tenant_id) if tenant_id else audit.select()
        rows = await self._database.read(newest_first(query, audit.c.created_at, limit, after))
        return [AuditEntry.from_row(row) for row in rows]


def _without_text(value: object) -> object:
    match value:
        case Enum():
            return value.value
        case UUID():
            return str(value)
        case list():
            return [_without_text(each) for each in value]
        case None | int() | float():
            return value
        case _:
            return _WITHHELD
