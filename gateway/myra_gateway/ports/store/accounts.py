"""Tenants and their users."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa

from myra_gateway.ports.store.database import Database
from myra_gateway.ports.store.records import Tenant, User
from myra_gateway.ports.store.tables import tenants, users


class Tenants:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, **values: Any) -> Tenant:
        [row] = await self._database.write(tenants.insert().values(values).returning(tenants))
        return Tenant.from_row(row)

    async def all(self) -> list[Tenant]:
        rows = await self._database.read(tenants.select().order_by("created_at", "id"))
        return [Tenant.from_row(row) for row in rows]

    async def get(self, tenant_id: UUID) -> Tenant | None:
        rows = await self._database.read(tenants.select().where(tenants.c.id == tenant_id))
        return Tenant.from_row(rows[0]) if rows else None

    async def update(self, tenant_id: UUID, **values: Any) -> None:
        if values:
            await self._database.write(tenants.update().where(tenants.c.id == tenant_id).values(values))


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, tenant_id: UUID, **values: Any) -> User:
        [row] = await self._database.write(users.insert().values(tenant_id=tenant_id, **values).returning(users))
        return User.from_row(row)

    async def of_tenant(self, tenant_id: UUID) -> list[User]:
        return await self._where(users.c.tenant_id == tenant_id)

    async def get(self, user_id: UUID) -> User | None:
        return next(iter(await self._where(users.c.id == user_id)), None)

    async def update(self, user_id: UUID, **values: Any) -> None:
        if values:
            await self._database.write(users.update().where(users.c.id == user_id).values(values))

    async def _where(self, condition: sa.ColumnElement[bool]) -> list[User]:
        rows = await self._database.read(users.select().where(condition).order_by("created_at", "id"))
        return [User.from_row(row) for row in rows]
