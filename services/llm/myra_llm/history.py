"""The parts of a conversation that a model may be shown, in a shape that every chat template takes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from myra_llm.control_tokens import ControlTokens
from myra_llm.json_text import is_object
from myra_protos.llm.v1.llm_pb2 import ROLE_ASSISTANT, ROLE_SYSTEM, ROLE_TOOL, ROLE_USER, Message, Tool, ToolCall

LAST_MESSAGE_TOO_LONG = (
    "The last message does not fit the model's context beside the system message, "
    "which holds any persona and memories, and the tools."
)

_SHORTEST_RESULT_CHARACTERS = 100
_CUT = "\n[The rest of this result did not fit.]"

ChatMessage = dict[str, Any]

_ROLE_NAMES = {ROLE_SYSTEM: "system", ROLE_USER: "user", ROLE_ASSISTANT: "assistant", ROLE_TOOL: "tool"}


def window_starts(messages: Sequence[Message]) -> list[int]:
    """Only at a user message, which also keeps each tool's result with its call."""
    return [index for index, message in enumerate(messages) if message.role == ROLE_USER]


def ever_shorter_results(messages: Sequence[Message], start: int) -> Iterator[list[Message]]:
    """The longest tool results from `start`, halved again and again: the tools have acted, so an answer is owed."""
    most = max((len(message.content) for message in messages[start:] if message.role == ROLE_TOOL), default=0)
    while (most := most // 2) >= _SHORTEST_RESULT_CHARACTERS:
        yield [
            Message(role=ROLE_TOOL, content=message.content[:most] + _CUT, tool_call_id=message.tool_call_id)
            if message.role == ROLE_TOOL and len(message.content) > most
            else message
            for message in messages
        ]


def window(messages: Sequence[Message], start: int, control: ControlTokens) -> list[ChatMessage]:
    """The system message and those from `start`. Neighbours of one role become one, because roles must alternate."""
    system = messages[:1] if messages[0].role == ROLE_SYSTEM else []
    shown: list[ChatMessage] = []
    for message in (*system, *messages[start:]):
        role, content = _ROLE_NAMES[message.role], control.as_text(message.content)
        if shown and shown[-1]["role"] == role and message.role != ROLE_TOOL:
            shown[-1]["content"] += "\n\n" + content
        else:
            shown.append({"role": role, "content": content})
        for call in message.tool_calls:
            shown[-1].setdefault("tool_calls", []).append(_shown_call(call, control))
        if message.role == ROLE_TOOL:
            shown[-1]["tool_call_id"] = control.as_text(message.tool_call_id)
    return shown


def shown_tool(tool: Tool, control: ControlTokens) -> dict[str, Any]:
    function: dict[str, Any] = {
        "name": tool.name,
        "description": control.as_text(tool.description),
        "parameters": json.loads(control.as_json_text(tool.parameters_json)),
    }
    return {"type": "function", "function": function | ({"strict": True} if tool.strict else {})}


def _shown_call(call: ToolCall, control: ControlTokens) -> dict[str, Any]:
    """A server parses the arguments, and would refuse the very request that tells a model that they were malformed."""
    arguments = control.as_json_text(call.arguments_json) if is_object(call.arguments_json) else "{}"
    function = {"name": control.as_text(call.name), "arguments": arguments}
    return {"id": control.as_text(call.id), "type": "function", "function": function}
