"""Tenants and their flags."""

from dataclasses import replace
from uuid import UUID

from fastapi import APIRouter
from pydantic import StrictBool

from myra_gateway.ports.store.records import Pace, Tenant
from myra_gateway.wires.admin.authority import (
    can_see,
    managed_tenant,
    require_admin,
    require_platform_admin,
    would_lock_out,
)
from myra_gateway.wires.admin.bodies import ABSENT, Body, Name
from myra_gateway.wires.admin.pages import Page
from myra_gateway.wires.http.callers import Caller, Shared

_PLATFORM_FIELDS = {"voice_mode_enabled", "live_transcription_enabled", "disabled"}

router = APIRouter(prefix="/tenants", tags=["tenants"])


class TenantChange(Body):
    name: Name = ABSENT
    voice_mode_enabled: StrictBool = ABSENT
    live_transcription_enabled: StrictBool = ABSENT
    pace: Pace = ABSENT
    disabled: StrictBool = ABSENT


class NewTenant(TenantChange):
    name: Name


@router.post("", status_code=201)
async def create_tenant(new: NewTenant, caller: Caller, resources: Shared) -> Tenant:
    require_platform_admin(caller)
    return await resources.store.tenants.create(**new.given())


@router.get("")
async def list_tenants(caller: Caller, resources: Shared) -> Page[Tenant]:
    require_admin(caller)
    return Page(items=[tenant for tenant in await resources.store.tenants.all() if can_see(caller, tenant.id)])


@router.get("/{tenant_id}")
async def get_tenant(tenant_id: UUID, caller: Caller, resources: Shared) -> Tenant:
    return await managed_tenant(resources.store, caller, tenant_id)


@router.patch("/{tenant_id}")
async def change_tenant(tenant_id: UUID, change: TenantChange, caller: Caller, resources: Shared) -> Tenant:
    tenant = await managed_tenant(resources.store, caller, tenant_id)
    if _PLATFORM_FIELDS & change.model_fields_set:
        require_platform_admin(caller)
    if change.disabled and tenant.id == caller.tenant_id:
        raise would_lock_out()
    await resources.store.tenants.update(tenant.id, **change.given())
    await resources.streams.close_unentitled()
    return replace(tenant, **change.given())
