"""Reads a streamed chat completion, within bounds."""

import math
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

import httpx
from httpx_sse import EventSource, SSEError
from pydantic import BaseModel, Field, ValidationError

from myra_llm.engine import broken
from myra_llm.remote.refusal import NoRoomError, RefusalError
from myra_protos.llm.v1 import llm_pb2

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_EVENT_BYTES = 256 * 1024

# Of prose, for an estimate.
_BYTES_PER_TOKEN = 4

_NOT_A_STREAM = "The server's reply is not a stream of chat completion chunks."

_Count = Annotated[int, Field(ge=0, lt=2**32)]
_CUT_SHORT = {"length": llm_pb2.FINISH_REASON_LENGTH, "content_filter": llm_pb2.FINISH_REASON_CONTENT_FILTER}


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(BaseModel):
    index: _Count = 0
    id: str | None = None
    function: _Function = _Function()


class _Delta(BaseModel):
    """`reasoning` and `reasoning_content` are dropped by not being here."""

    content: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def size_bytes(self) -> int:
        texts = [self.content, *(call.function.arguments for call in self.tool_calls or ())]
        return sum(len(text.encode()) for text in texts if text)


class _Choice(BaseModel):
    delta: _Delta = _Delta()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: _Count = 0
    completion_tokens: _Count = 0


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: object = None

    @property
    def choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()


async def _event_data(response: httpx.Response) -> AsyncGenerator[str, None]:
    """The SSE parser buffers without limit, so it is fed a line at a time, and what it still holds is counted."""
    body_bytes = event_bytes = 0

    async def lines() -> AsyncIterator[bytes]:
        nonlocal body_bytes, event_bytes
        async for received in response.aiter_raw():
            for line in received.splitlines(keepends=True):
                body_bytes += len(line)
                event_bytes += len(line)
                if event_bytes > MAX_EVENT_BYTES:
                    raise broken(f"The server sent an event of more than {MAX_EVENT_BYTES} bytes.")
                if body_bytes > MAX_BODY_BYTES:
                    raise broken(f"The server sent a reply of more than {MAX_BODY_BYTES} bytes.")
                yield line

    headers = {"content-type": response.headers.get("content-type", "")}
    async with aclosing(EventSource(httpx.Response(200, headers=headers, content=lines())).aiter_sse()) as events:
        async for event in events:
            event_bytes = 0
            if event.event == "error":
                raise RefusalError(response, event.data)
            if event.data:
                yield event.data


async def _chunks(response: httpx.Response) -> AsyncGenerator[_Chunk, None]:
    try:
        async with aclosing(_event_data(response)) as events:
            async for data in events:
                if data == "[DONE]":
                    return
                chunk = _Chunk.model_validate_json(data)
                if chunk.error is not None or chunk.choice.finish_reason in ("error", "abort"):
                    raise RefusalError(response, data)
                yield chunk
    except SSEError:
        refusal = await RefusalError.read(response)
        raise refusal if refusal.message else broken(_NOT_A_STREAM) from None
    except ValidationError:
        raise broken(_NOT_A_STREAM) from None
    raise broken("The server's reply ended without [DONE].")


def _estimate(prompt_bytes: int, completion_bytes: int) -> llm_pb2.Usage:
    prompt, completion = (math.ceil(each / _BYTES_PER_TOKEN) for each in (prompt_bytes, completion_bytes))
    return llm_pb2.Usage(prompt_tokens=prompt, completion_tokens=completion)


async def reply_events(response: httpx.Response) -> AsyncGenerator[llm_pb2.GenerateResponse, None]:
    """A hosted server counts tokens only at the end, which a cancelled reply never reaches. Until then we estimate."""
    reason, prompt_bytes, completion_bytes = llm_pb2.FINISH_REASON_STOP, len(response.request.content), 0
    usage, counted = _estimate(prompt_bytes, 0), None
    async with aclosing(_chunks(response)) as chunks:
        async for chunk in chunks:
            choice, counted = chunk.choice, chunk.usage or counted
            completion_bytes += choice.delta.size_bytes
            usage = llm_pb2.Usage(**counted.model_dump()) if counted else _estimate(prompt_bytes, completion_bytes)
            if choice.delta.content:
                yield llm_pb2.GenerateResponse(text=choice.delta.content, usage=usage)
            elif chunk.usage and chunk.usage.completion_tokens and not choice.delta.tool_calls:
                yield llm_pb2.GenerateResponse(usage=usage)
            for call in choice.delta.tool_calls or ():
                # vLLM says "stop" after a call that it was made to choose.
                reason = llm_pb2.FINISH_REASON_TOOL_CALLS
                delta = llm_pb2.ToolCallDelta(
                    index=call.index,
                    id=call.id or "",
                    name=call.function.name or "",
                    arguments_json=call.function.arguments or "",
                )
                yield llm_pb2.GenerateResponse(tool_call=delta, usage=usage)
            reason = _CUT_SHORT.get(choice.finish_reason or "", reason)
    is_blank = not completion_bytes and reason in (llm_pb2.FINISH_REASON_STOP, llm_pb2.FINISH_REASON_LENGTH)
    if is_blank and counted and not counted.completion_tokens:
        raise NoRoomError
    yield llm_pb2.GenerateResponse(
        finish=llm_pb2.Finish(
            reason=reason, prompt_tokens=usage.prompt_tokens, completion_tokens=usage.completion_tokens
        )
    )
