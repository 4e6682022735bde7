"""Gives the answer whole, or as it is written."""

import asyncio
import contextlib
import json
from http import HTTPStatus

import structlog
from fastapi import APIRouter, Request, Response

from myra_gateway.chat import Flush, MayNotAct, Reply, cache_salt, last_user_text
from myra_gateway.pure.limits import Limits
from myra_gateway.wires.http.callers import Shared, Writer
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.http.hang_up import unless_hung_up
from myra_gateway.wires.http.texts import fits_a_message
from myra_gateway.wires.openai.chat.body import ChatBody
from myra_gateway.wires.openai.chat.headers import Marked
from myra_gateway.wires.openai.chat.shapes import Completion, Json
from myra_gateway.wires.openai.errors import chat_refusal, error_body
from myra_gateway.wires.openai.sse import DONE, EVENTS, event
from myra_gateway.wires.openai.written import Outlet, Written

log = structlog.get_logger()

router = APIRouter(prefix="/chat")


@router.post("/completions")
async def complete(caller: Writer, marks: Marked, body: ChatBody, http: Request, resources: Shared) -> Response:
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
    answer = _Answer(resources.chat.requested(caller, request, marks), body, http, resources.limits, is_spoken)
    return Written(answer.give, resources.limits.answer_s)


class _Answer:
    """A stream opens only with the model's first output, so that any refusal before that has its own status."""

    def __init__(self, reply: Reply, body: ChatBody, http: Request, limits: Limits, is_spoken: bool) -> None:
        self._reply = reply
        self._streams = body.stream
        self._http = http
        self._limits = limits
        self._is_spoken = is_spoken
        self._completion = Completion(reply, include_usage=bool(body.stream_options.include_usage))
        self._pieces: list[str] = []
        self._outcome = "aborted"

    async def give(self, outlet: Outlet) -> None:
        try:
            last = await self._answer(outlet)
        except Exception as error:
            refusal = chat_refusal(error, is_spoken=self._is_spoken)
            if refusal.status == HTTPStatus.INTERNAL_SERVER_ERROR:
                log.exception("answer failed")
            if refusal.code != "hung_up":
                self._outcome = refusal.code
            if not outlet.is_open:
                raise refusal from None
            last = [error_body(refusal)]
        finally:
            self._reply.meter(self._outcome)
        if self._streams:
            media_type, rest = EVENTS, self._events(outlet, *last) + DONE
        else:
            media_type, rest = "application/json", json.dumps(last[0]).encode()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._limits.end_s):
                await outlet.write(media_type, rest, is_last=True)

    async def _answer(self, outlet: Outlet) -> list[Json]:
        """Gives what is left to send."""
        reply = self._reply
        await reply.open()
        try:
            async with asyncio.timeout(self._limits.answer_s):
                await unless_hung_up(self._http, self._relay(outlet))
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

    async def _relay(self, outlet: Outlet) -> None:
        async with contextlib.aclosing(self._reply.events()) as pieces:
            async for piece in pieces:
                if isinstance(piece, str):
                    self._pieces.append(piece)
                if self._streams and not isinstance(piece, Flush):
                    await outlet.write(EVENTS, self._events(outlet, self._completion.piece(piece)))

    def _events(self, outlet: Outlet, *chunks: Json) -> bytes:
        return b"".join(map(event, chunks if outlet.is_open else (self._completion.opening(), *chunks)))
