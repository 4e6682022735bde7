"""The parts of a conversation that a model may be shown, in a shape that every chat template takes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from myra_llm.control_tokens import ControlTokens
from myra_llm.json_text import is_object
from myra_llm.tool_history import paired
from myra_protos.llm.v1.llm_pb2 import ROLE_ASSISTANT, ROLE_SYSTEM, ROLE_TOOL, ROLE_USER, Message, Tool, ToolCall

LAST_MESSAGE_TOO_LONG = (
    "The last message does not fit the model's context beside the system message, "
    "which holds any persona and memories, and the tools."
)

_SHORTEST_RESULT_CHARACTERS = 100
_CUT = "\n[The rest of this result did not fit.]"
# Stands for a turn that was not taken, since templates demand that the user and the assistant alternate.
_SILENCE = "…"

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
    """The system message and those from `start`.

    A client sends its history again with every request, so whatever a stopped answer left in it, and a template
    refuses, would end that chat for good. So roles alternate, no answer is empty, and the assistant is never last.
    """
    system = messages[:1] if messages[0].role == ROLE_SYSTEM else []
    shown: list[ChatMessage] = []
    for message in paired([*system, *messages[start:]]):
        role, content = _ROLE_NAMES[message.role], control.as_text(message.content)
        if role == "assistant" and not (content.strip() or message.tool_calls):
            continue
        before = shown[-1]["role"] if shown else None
        if (before, role) == ("tool", "user"):
            shown.append({"role": "assistant", "content": _SILENCE})
        if before == role != "tool":
            shown[-1]["content"] = "\n\n".join(filter(None, [shown[-1]["content"], content]))
        else:
            shown.append({"role": role, "content": content})
        if message.tool_calls:
            shown[-1]["tool_calls"] = [_shown_call(call, control) for call in message.tool_calls]
        if role == "tool":
            shown[-1]["tool_call_id"] = control.as_text(message.tool_call_id)
    return [*shown, {"role": "user", "content": _SILENCE}] if shown[-1]["role"] == "assistant" else shown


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
