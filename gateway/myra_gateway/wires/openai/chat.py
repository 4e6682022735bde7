"""Chat completions."""

import asyncio
import contextlib
import json
from http import HTTPStatus

import structlog
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from myra_gateway.chat import Flush, MayNotAct, Reply, cache_salt, last_user_text
from myra_gateway.pure.limits import Limits
from myra_gateway.wires.http.callers import Shared, Writer
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.http.hang_up import unless_hung_up
from myra_gateway.wires.http.texts import fits_a_message
from myra_gateway.wires.openai.chat_body import ChatBody
from myra_gateway.wires.openai.chat_headers import Marked
from myra_gateway.wires.openai.chat_shapes import Completion, Json
from myra_gateway.wires.openai.errors import chat_refusal, error_body

log = structlog.get_logger()

router = APIRouter(prefix="/chat")

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


@router.post("/completions")
async def complete(caller: Writer, marks: Marked, body: ChatBody, resources: Shared) -> Response:
    is_spoken = marks.voice_language is not None
    if not (body.model or marks.conversation_id or is_spoken):
        raise Refusal(400, "invalid_request", "model: Name one of those in GET /v1/models.", field="model")
    request = body.request(cache_salt(caller), local_only=is_spoken)
    if marks.conversation_id and not marks.parent_id:
        try:
            fits_a_message(last_user_text(request))
        except ValueError as error:
            message = f"messages: The last user message is to be stored. {error}."
            raise Refusal(400, "invalid_request", message, field="messages") from None
    return _Answer(resources.chat.requested(caller, request, marks), body, resources.limits, is_spoken)


class _Answer(Response):
    """A stream opens only with the model's first output, so that any refusal before that has its own status."""

    def __init__(self, reply: Reply, body: ChatBody, limits: Limits, is_spoken: bool) -> None:
        super().__init__()
        self._reply = reply
        self._streams = body.stream
        self._limits = limits
        self._is_spoken = is_spoken
        self._completion = Completion(reply, include_usage=bool(body.stream_options.include_usage))
        self._pieces: list[str] = []
        self._is_open = False
        self._outcome = "aborted"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            last = await self._answer(Request(scope, receive), send)
        except Exception as error:
            refusal = chat_refusal(error, is_spoken=self._is_spoken)
            if refusal.status == HTTPStatus.INTERNAL_SERVER_ERROR:
                log.exception("answer failed")
            if refusal.code != "hung_up":
                self._outcome = refusal.code
            if not self._is_open:
                raise refusal from None
            last = [error_body(refusal)]
        finally:
            self._reply.meter(self._outcome)
        if not self._streams:
            return await JSONResponse(last[0])(scope, receive, send)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._limits.end_s):
                await self._send(send, *last)
                await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})
        return None

    async def _answer(self, request: Request, send: Send) -> list[Json]:
        """Gives what is left to send."""
        reply = self._reply
        await reply.open()
        try:
            async with asyncio.timeout(self._limits.answer_s):
                await unless_hung_up(request, self._relay(send))
        except MayNotAct:
            self._outcome, message_id = "parent_missing", None
        except BaseException:
            # Only a stream's reader has seen anything.
            if self._streams and self._text.strip():
                await reply.keep(self._text.strip(), partial=True)
            raise
        else:
            message_id = await reply.keep(self._text.strip(), partial=False) if self._text.strip() else None
            self._outcome = "ok"
        if self._streams:
            return self._completion.closing(message_id)
        return [self._completion.whole(self._text, message_id)]

    @property
    def _text(self) -> str:
        return "".join(self._pieces)

    async def _relay(self, send: Send) -> None:
        async with contextlib.aclosing(self._reply.events()) as events:
            async for event in events:
                if isinstance(event, str):
                    self._pieces.append(event)
                if self._streams and not isinstance(event, Flush):
                    await self._send(send, self._completion.piece(event))

    async def _send(self, send: Send, *chunks: Json) -> None:
        if not self._is_open:
            self._is_open = True
            await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
            chunks = (self._completion.opening(), *chunks)
        # ASCII only: some readers also end a line at U+2028.
        body = "".join(f"data: {json.dumps(chunk, separators=(',', ':'))}\n\n" for chunk in chunks)
        await send({"type": "http.response.body", "body": body.encode(), "more_body": True})
