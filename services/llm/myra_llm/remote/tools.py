"""A chat's tools, as every server takes them, and a check that the server did as `tool_choice` says."""

import hashlib
import re
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from myra_llm.control_tokens import OF_ANY_MODEL
from myra_llm.engine import Chat, invalid
from myra_llm.history import ChatMessage, shown_tool
from myra_protos.llm.v1.llm_pb2 import FINISH_REASON_STOP, GenerateResponse

TOOL_OPTIONS = ("tool_choice", "parallel_tool_calls")

# The rule of OpenAI and Mistral. Ours is wider, as is MCP's.
_LONGEST_NAME = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_DIGEST_CHARACTERS = 8
_IGNORED = "tool_choice: The model's server did not call the tool that was demanded. It may not support tool_choice."


class RemoteTools:
    def __init__(self, chat: Chat) -> None:
        choice = chat.options.get("tool_choice")
        self.forced: str | None = choice["function"]["name"] if isinstance(choice, dict) else None
        self._must_call = choice not in (None, "none")
        self._options = {name: chat.options[name] for name in TOOL_OPTIONS if name in chat.options}
        # Ollama has no `tool_choice`, so a tool that may not be called is not shown.
        self._tools = [] if choice == "none" else [each for each in chat.tools if self.forced in (None, each.name)]
        self._aliases = {tool.name: tool.name for tool in chat.tools if _plain(tool.name) == tool.name}
        self._names = dict(self._aliases)
        for tool in chat.tools:
            alias = self._aliases[tool.name] = self._alias(tool.name)
            self._names[alias] = tool.name

    def fields(self) -> dict[str, Any]:
        tools = [shown_tool(tool, OF_ANY_MODEL) for tool in self._tools]
        for function in (tool["function"] for tool in tools):
            function["name"] = self._aliases[function["name"]]
            # LM Studio refuses a schema that lacks either.
            function["parameters"] = {"type": "object", "properties": {}} | function["parameters"]
        fields = {"tools": tools, **self._options} if tools else {}
        if self.forced:
            fields["tool_choice"] = {"type": "function", "function": {"name": self._aliases[self.forced]}}
        return fields

    def rename_calls(self, messages: list[ChatMessage]) -> None:
        for message in messages:
            for call in message.get("tool_calls", ()):
                call["function"]["name"] = self._alias(call["function"]["name"])

    async def checked(self, events: AsyncIterator[GenerateResponse]) -> AsyncGenerator[GenerateResponse, None]:
        """Gives calls their own names back. While a call is owed, text waits, since it must not pass for the answer."""
        first_index: int | None = None
        held = ""
        async for event in events:
            is_owed = self._must_call and first_index is None
            if event.HasField("tool_call"):
                call = event.tool_call
                first_index = call.index if first_index is None else first_index
                if call.index != first_index and self._options.get("parallel_tool_calls") is False:
                    continue
                call.name = self._names.get(call.name, call.name)
                if self.forced and call.name not in ("", self.forced):
                    raise invalid(_IGNORED)
                if held:
                    yield GenerateResponse(text=held)
                    held = ""
            elif is_owed and event.HasField("text"):
                held += event.text
                event.ClearField("text")
            elif is_owed and event.HasField("finish") and (held.strip() or event.finish.reason == FINISH_REASON_STOP):
                raise invalid(_IGNORED)
            yield event

    def _alias(self, name: str) -> str:
        if name in self._aliases:
            return self._aliases[name]
        alias = _plain(name)
        if alias in self._names:
            digest = hashlib.sha256(name.encode()).hexdigest()[:_DIGEST_CHARACTERS]
            return f"{alias[: _LONGEST_NAME - _DIGEST_CHARACTERS - 1]}_{digest}"
        return alias


def _plain(name: str) -> str:
    """Of a long name, the end says what the tool does."""
    return _NOT_IN_A_NAME.sub("_", name)[-_LONGEST_NAME:] or "tool"
