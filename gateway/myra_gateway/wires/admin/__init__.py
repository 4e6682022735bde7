"""The JSON routes under `/admin/v1`."""

from fastapi import APIRouter

from myra_gateway.wires.admin import conversations, me, tenants, users

router = APIRouter(prefix="/admin/v1")
for _routes in (me, tenants, users, conversations):
    router.include_router(_routes.router)
