"""The conversation as its client knows it. It holds more than is stored: calls, their outputs and system messages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from myra_gateway.ports.services.llm_request import Line, ToolCall, ToolResult
from myra_gateway.ports.store.records import Author

_TELLS_LANGUAGE_CHARACTERS = 1000

Json = dict[str, Any]
# Sends an event of this type, with these fields.
Post = Callable[[str, Json], None]


@dataclass
class Item:
    id: str
    body: "Said | ToolCall | ToolResult"
    status: Literal["in_progress", "completed", "incomplete"] = "completed"
    previous_id: str | None = None

    def shown(self) -> Json:
        head = {"id": self.id, "object": "realtime.item", "status": self.status}
        match body := self.body:
            case ToolCall():
                arguments = "" if self.status == "in_progress" else body.arguments_json
                return head | {"type": "function_call", "call_id": body.id, "name": body.name, "arguments": arguments}
            case ToolResult():
                return head | {"type": "function_call_output", "call_id": body.call_id, "output": body.text}
            case Said():
                is_blank = self.status == "in_progress" and not body.text
                return head | {"type": "message", "role": body.role, "content": [] if is_blank else [body.part()]}


@dataclass
class Said:
    role: Literal["user", "assistant", "system"]
    text: str
    is_audio: bool = False
    # If it is stored.
    message_id: UUID | None = None
    # It came from the input buffer, so the session knows its language.
    is_turn: bool = False

    def part(self) -> Json:
        side = "output" if self.role == "assistant" else "input"
        if self.is_audio:
            return {"type": f"{side}_audio", "transcript": self.text}
        return {"type": f"{side}_text", "text": self.text}


def item_id(of: UUID) -> str:
    return f"item_{of.hex}"


class Items:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._items: dict[str, Item] = {}

    @property
    def last_id(self) -> str | None:
        return next(reversed(self._items), None)

    @property
    def last_turn_id(self) -> UUID | None:
        return next((said.message_id for said in reversed(self._said("user")) if said.message_id), None)

    @property
    def instructions(self) -> list[str]:
        return [said.text for said in self._said("system")]

    def written(self, otherwise: str) -> str:
        """The user's last words, if the session has not heard them itself."""
        last = next(reversed(self._said("user")), None)
        text = otherwise if last is None else "" if last.is_turn else last.text
        return text[:_TELLS_LANGUAGE_CHARACTERS]

    def get(self, id: str) -> Item | None:
        return self._items.get(id)

    def has_call(self, call_id: str) -> bool:
        return any(isinstance(item.body, ToolCall) and item.body.id == call_id for item in self._items.values())

    def add(self, item: Item) -> None:
        item.previous_id, self._items[item.id] = self.last_id, item
        self._tell("conversation.item.added", item)
        if item.status != "in_progress":
            self.done(item)

    def done(self, item: Item) -> None:
        self._tell("conversation.item.done", item)

    def lines(self, but: UUID) -> list[Line | ToolResult]:
        """A call stands just before its output, or not at all: models take them in no other way."""
        lines: list[Line | ToolResult] = []
        calls: dict[str, ToolCall] = {}
        for item in self._items.values():
            match body := item.body:
                case ToolCall():
                    calls[body.id] = body
                case ToolResult():
                    lines += [Line(Author.ASSISTANT, "", [calls[body.call_id]]), body]
                case Said() if body.role != "system" and body.text and body.message_id != but:
                    lines.append(Line(Author(body.role), body.text))
        return lines

    def _said(self, role: str) -> list[Said]:
        return [item.body for item in self._items.values() if isinstance(item.body, Said) and item.body.role == role]

    def _tell(self, type: str, item: Item) -> None:
        self._post(type, {"previous_item_id": item.previous_id, "item": item.shown()})
