"""The HTTP tools that a tenant's answers may call."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.columns import Text, belongs_to, metadata, record
from myra_gateway.ports.store.database import Database, Rows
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
class Tool(Record):
    tenant_id: UUID
    name: str
    description: str
    parameters: dict[str, Any]
    url: str
    timeout_s: float
    secret_header: str | None
    secret: str | None = field(repr=False)


# By name, so that every prompt lists them alike, and a server's prefix cache holds.
OF_TENANT = tools.select().where(tools.c.tenant_id == sa.bindparam("tenant")).order_by(tools.c.name)


class Tools:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, **values: Any) -> Tool | None:
        """None if the tenant has a tool of that name."""
        insert = self._database.insert(tools).values(values).on_conflict_do_nothing()
        return _first(await self._database.write(insert.returning(tools)))

    async def all(self) -> list[Tool]:
        return [Tool.from_row(row) for row in await self._database.read(tools.select().order_by("name", "id"))]

    async def of_tenant(self, tenant_id: UUID) -> list[Tool]:
        return [Tool.from_row(row) for row in await self._database.read(OF_TENANT, tenant=tenant_id)]

    async def get(self, tool_id: UUID) -> Tool | None:
        return _first(await self._database.read(tools.select().where(tools.c.id == tool_id)))

    async def update(self, tool_id: UUID, **values: Any) -> None:
        if values:
            await self._database.write(tools.update().where(tools.c.id == tool_id).values(values))

    async def delete(self, tool_id: UUID) -> None:
        await self._database.erase(tools.delete().where(tools.c.id == tool_id))


def _first(rows: Rows) -> Tool | None:
    return Tool.from_row(rows[0]) if rows else None
