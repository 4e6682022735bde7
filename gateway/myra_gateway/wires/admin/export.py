"""One user's data as a download. It is written as it is read, so its size costs no memory."""

from collections.abc import AsyncIterator
from uuid import UUID

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from myra_gateway.ports.store import Database
from myra_gateway.ports.store.export import SECTIONS
from myra_gateway.wires.admin.authority import managed_user
from myra_gateway.wires.http.callers import Caller, Shared

router = APIRouter(tags=["account"])


@router.get("/me/export")
async def export_me(caller: Caller, resources: Shared) -> StreamingResponse:
    return await export_user(caller.user_id, caller, resources)


@router.get("/users/{user_id}/export")
async def export_user(user_id: UUID, caller: Caller, resources: Shared) -> StreamingResponse:
    """An admin gets every row, but none of the user's words."""
    user = await managed_user(resources.store, caller, user_id, or_self=True)
    with_words = user.id == caller.user_id
    details = {"with_words": with_words, "impersonated": caller.impersonated}
    await resources.store.audit.record(caller.user_id, "user.export", user.tenant_id, user.id, details)
    await resources.store.requests.flush()
    return StreamingResponse(
        _document(resources.store.database, user.id, with_words=with_words),
        media_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="user-{user.id}.json"', "Cache-Control": "no-store"},
    )


async def _document(database: Database, user_id: UUID, *, with_words: bool) -> AsyncIterator[bytes]:
    yield to_json({"user_id": user_id, "with_words": with_words}).removesuffix(b"}")
    for section in SECTIONS:
        yield b",\n%s:[" % to_json(section.table.name)
        separator = b"\n"
        async for rows in section.rows(database, user_id, with_words=with_words):
            yield separator + b",\n".join(map(to_json, rows))
            separator = b",\n"
        yield b"]"
    yield b"}\n"
