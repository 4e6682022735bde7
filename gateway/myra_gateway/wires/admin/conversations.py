"""The caller's own conversations. No role can read another user's."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response
from pydantic import StrictBool

from myra_gateway.ports.store.records import Author, Conversation, Message
from myra_gateway.wires.admin.bodies import ABSENT, Body, Content, Label
from myra_gateway.wires.admin.pages import Page
from myra_gateway.wires.http.callers import Caller, Shared, Writer

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)

router = APIRouter(prefix="/conversations", tags=["conversations"])


class NewConversation(Body):
    title: Label | None = None
    model: Label | None = None


class ConversationChange(Body):
    title: Label = ABSENT
    model: Label | None = None
    read_only: StrictBool = ABSENT


class NewMessage(Body):
    content: Content


@dataclass(frozen=True)
class WholeConversation(Conversation):
    messages: list[Message]


@router.post("", status_code=201)
async def create_conversation(
    caller: Writer, resources: Shared, new: NewConversation | None = None
) -> WholeConversation:
    new = new or NewConversation()
    conversation = await resources.store.conversations.create(caller.user_id, new.title or "", new.model)
    return WholeConversation(**asdict(conversation), messages=[])


@router.get("")
async def list_conversations(
    caller: Caller,
    resources: Shared,
    q: Label = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[str | None, Query(pattern="^[0-9]{1,17}-[0-9a-f]{32}$")] = None,
) -> Page[Conversation]:
    after = None
    if cursor:
        microseconds, _, last_id = cursor.partition("-")
        after = (_EPOCH + int(microseconds) * _MICROSECOND, UUID(last_id))
    found = await resources.store.conversations.page(caller.user_id, limit + 1, q, after)
    if len(found) <= limit:
        return Page(items=found)
    last = found[limit - 1]
    return Page(items=found[:limit], next_cursor=f"{(last.updated_at - _EPOCH) // _MICROSECOND}-{last.id.hex}")


@router.get("/{conversation_id}")
async def get_conversation(conversation_id: UUID, caller: Caller, resources: Shared) -> WholeConversation:
    conversation = await resources.store.conversations.get(caller.user_id, conversation_id)
    messages = await resources.store.messages.of(caller.user_id, conversation_id)
    return WholeConversation(**asdict(conversation), messages=messages)


@router.get("/{conversation_id}/export")
async def export_conversation(
    conversation_id: UUID, caller: Caller, resources: Shared, response: Response
) -> WholeConversation:
    response.headers["Content-Disposition"] = f'attachment; filename="conversation-{conversation_id}.json"'
    return await get_conversation(conversation_id, caller, resources)


@router.patch("/{conversation_id}")
async def change_conversation(
    conversation_id: UUID, change: ConversationChange, caller: Writer, resources: Shared
) -> WholeConversation:
    await resources.store.conversations.update(caller.user_id, conversation_id, **change.given())
    return await get_conversation(conversation_id, caller, resources)


@router.delete("/{conversation_id}", status_code=204)
async def delete_conversation(conversation_id: UUID, caller: Writer, resources: Shared) -> None:
    await resources.store.conversations.delete(caller.user_id, conversation_id)


@router.post("/{conversation_id}/messages", status_code=201)
async def add_message(conversation_id: UUID, new: NewMessage, caller: Writer, resources: Shared) -> Message:
    return await resources.store.messages.append(caller.user_id, conversation_id, Author.USER, new.content)
