"""The caller's conversations, and those of their projects. No role can read any other."""

from dataclasses import asdict, dataclass
from uuid import UUID

from fastapi import APIRouter, Response
from pydantic import StrictBool

from myra_gateway.ports.store.records import Author, Conversation, Message
from myra_gateway.wires.admin.bodies import ABSENT, Body, Label
from myra_gateway.wires.admin.pages import Page, page_of
from myra_gateway.wires.http.callers import Caller, Shared, Writer
from myra_gateway.wires.http.cursors import Paging
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.http.texts import Content

router = APIRouter(prefix="/conversations", tags=["conversations"])


class NewConversation(Body):
    title: Label | None = None
    model: Label | None = None
    project_id: UUID | None = None


class ConversationChange(Body):
    title: Label = ABSENT
    model: Label | None = None
    read_only: StrictBool = ABSENT
    project_id: UUID | None = None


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
    conversation = await resources.store.conversations.create(
        caller.user_id, new.title or "", new.model, new.project_id
    )
    return WholeConversation(**asdict(conversation), messages=[])


@router.get("")
async def list_conversations(
    caller: Caller, resources: Shared, paging: Paging, q: Label = "", project_id: UUID | None = None
) -> Page[Conversation]:
    found = await resources.store.conversations.page(caller.user_id, paging.limit + 1, q, paging.after, project_id)
    return page_of(found, paging, lambda conversation: conversation.updated_at)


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
    await _require_owner(conversation_id, caller, resources)
    await resources.store.conversations.update(caller.user_id, conversation_id, **change.given())
    return await get_conversation(conversation_id, caller, resources)


@router.delete("/{conversation_id}", status_code=204)
async def delete_conversation(conversation_id: UUID, caller: Writer, resources: Shared) -> None:
    await _require_owner(conversation_id, caller, resources)
    await resources.store.conversations.delete(caller.user_id, conversation_id)


@router.post("/{conversation_id}/messages", status_code=201)
async def add_message(conversation_id: UUID, new: NewMessage, caller: Writer, resources: Shared) -> Message:
    return await resources.store.messages.append(caller.user_id, conversation_id, Author.USER, new.content)


async def _require_owner(conversation_id: UUID, caller: Caller, resources: Shared) -> None:
    if (await resources.store.conversations.get(caller.user_id, conversation_id)).owner_id != caller.user_id:
        raise Refusal(403, "owner_only", "Only its owner can change or delete a conversation.")
