"""Tenants and their users."""

from typing import Any
from uuid import UUID

from myra_gateway.ports.store.record_store import RecordStore
from myra_gateway.ports.store.records import Tenant, User
from myra_gateway.ports.store.tables import tenants, users


class Tenants(RecordStore[Tenant]):
    _table, _record = tenants, Tenant

    async def create(self, **values: Any) -> Tenant:
        [row] = await self._database.write(tenants.insert().values(values).returning(tenants))
        return Tenant.from_row(row)


class Users(RecordStore[User]):
    _table, _record = users, User

    async def create(self, tenant_id: UUID, **values: Any) -> User:
        [row] = await self._database.write(users.insert().values(tenant_id=tenant_id, **values).returning(users))
        return User.from_row(row)
