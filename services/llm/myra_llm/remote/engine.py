"""Asks the server for a reply."""

import json
import math
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import grpc
import httpx
from pydantic import BaseModel

from myra_llm.control_tokens import OF_ANY_MODEL
from myra_llm.engine import Chat, Event, Hint, ReplyError, broken, invalid
from myra_llm.history import LAST_MESSAGE_TOO_LONG, window, window_starts
from myra_llm.remote.refusal import RefusalError
from myra_llm.remote.stream import reply_events
from myra_protos.llm.v1.llm_pb2 import Tool

# Of the turns, after each overflow. Less would take more round trips, and more would forget what still fits.
_DROPPED_SHARE = 0.25


class ListedModel(BaseModel):
    id: str
    max_model_len: int | None = None


def _tool(tool: Tool) -> dict[str, Any]:
    function = {
        "name": OF_ANY_MODEL.as_text(tool.name),
        "description": OF_ANY_MODEL.as_text(tool.description),
        "parameters": json.loads(OF_ANY_MODEL.as_json_text(tool.parameters_json)),
    }
    return {"type": "function", "function": function}


@dataclass(frozen=True)
class RemoteEngine:
    client: httpx.AsyncClient
    model: ListedModel
    takes_thinking_switch: bool

    def prepare(self, hint: Hint) -> None:
        """A server has a prefix cache of its own, and a request from us would compete with its replies."""

    async def reply(self, chat: Chat) -> AsyncGenerator[Event, None]:
        try:
            for body in self._ever_smaller_bodies(chat):
                async with self.client.stream("POST", "chat/completions", json=body) as response:
                    if response.status_code == httpx.codes.OK:
                        async with aclosing(reply_events(response)) as events:
                            async for event in events:
                                yield event
                        return
                    refusal = await RefusalError.read(response)
                    if not refusal.is_overflow:
                        raise refusal
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise ReplyError(grpc.StatusCode.UNAVAILABLE, "The server cannot be reached.") from None
        except httpx.TimeoutException:
            raise broken("The server was silent for too long.") from None
        except httpx.TransportError:
            raise broken("The connection to the server broke.") from None
        raise invalid(LAST_MESSAGE_TOO_LONG)

    def _ever_smaller_bodies(self, chat: Chat) -> Iterator[dict[str, Any]]:
        """vLLM counts max_tokens against the context. Without it, a reply has whatever room the prompt leaves."""
        starts = window_starts(chat.messages)
        is_within_context = chat.max_tokens < (self.model.max_model_len or math.inf)
        limit = {"max_tokens": chat.max_tokens} if is_within_context else {}
        first = 0
        while first < len(starts):
            yield self._body(chat, starts[first]) | limit
            first += math.ceil((len(starts) - first) * _DROPPED_SHARE)
        if limit:
            yield self._body(chat, starts[-1])

    def _body(self, chat: Chat, start: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model.id,
            "messages": window(chat.messages, start, OF_ANY_MODEL),
            "temperature": chat.temperature,
            "top_p": chat.top_p,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if chat.tools:
            body["tools"] = [_tool(tool) for tool in chat.tools]
        if chat.cache_salt:
            body["cache_salt"] = chat.cache_salt
        if self.takes_thinking_switch:
            body["chat_template_kwargs"] = {"enable_thinking": False}
        return body
