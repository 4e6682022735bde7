"""The HTTP tools that a tenant's answers may call."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.columns import Text, belongs_to, metadata, record
from myra_gateway.ports.store.record_store import RecordStore
from myra_gateway.ports.store.records import Record

tools = sa.Table(
    "tools",
    metadata,
    *record(),
    belongs_to("tenant_id", "tenants.id"),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("description", Text, nullable=False),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("url", Text, nullable=False),
    sa.Column("timeout_s", sa.Float, nullable=False),
    sa.Column("secret_header", Text),
    sa.Column("secret", Text),
    sa.UniqueConstraint("tenant_id", "name"),
)


@dataclass(frozen=True)
class ShownTool(Record):
    """All but its secret."""

    tenant_id: UUID
    name: str
    description: str
    parameters: dict[str, Any]
    url: str
    timeout_s: float
    secret_header: str | None


@dataclass(frozen=True)
class Tool(ShownTool):
    secret: str | None = field(repr=False)


class Tools(RecordStore[Tool]):
    _table, _record, _order = tools, Tool, "name"

    async def create(self, **values: Any) -> Tool | None:
        """None if the tenant has a tool of that name."""
        insert = self._database.insert(tools).values(values).on_conflict_do_nothing()
        rows = await self._database.write(insert.returning(tools))
        return Tool.from_row(rows[0]) if rows else None

    async def delete(self, tool_id: UUID) -> None:
        await self._database.erase(tools.delete().where(tools.c.id == tool_id))
