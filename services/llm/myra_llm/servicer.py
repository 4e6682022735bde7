"""The gRPC face of an engine."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import aclosing, contextmanager

import grpc
import structlog
from prometheus_client import Counter, Gauge, Histogram

from myra_llm.engine import Chat, Engine, Event, ReplyError
from myra_llm.reasoning import ReasoningFilter
from myra_llm.request import checked, checked_hint
from myra_llm.settings import LlmSettings
from myra_protos.llm.v1 import llm_pb2_grpc
from myra_protos.llm.v1.llm_pb2 import (
    Finish,
    GenerateRequest,
    GenerateResponse,
    ListModelsRequest,
    ListModelsResponse,
    Model,
    PrepareRequest,
    PrepareResponse,
    ToolCallDelta,
)
from myra_service.grpc_server import follow_request
from myra_service.metrics import LATENCY_BUCKETS_S

_CALLS = Counter("myra_llm_requests", "Calls to Generate, by gRPC status.", ["outcome"])
_FIRST_DELTA = Histogram("myra_llm_first_delta_seconds", "From the call to its first event.", buckets=LATENCY_BUCKETS_S)
_TOKENS = Counter("myra_llm_tokens", "Tokens of finished replies.", ["kind"])
_ACTIVE = Gauge("myra_llm_active_replies", "Replies at work or waiting.")
_CAPACITY = Gauge("myra_llm_capacity", "Replies at work or waiting, beyond which a call is refused.")
for _status in grpc.StatusCode:
    _CALLS.labels(_status.name.lower())  # A series that starts at zero lets `rate()` see its first increase.

log = structlog.get_logger()


def _responses(event: Event, reasoning: ReasoningFilter) -> Iterator[GenerateResponse]:
    match event:
        case str():
            if text := reasoning.feed(event):
                yield GenerateResponse(text=text)
        case ToolCallDelta():
            yield GenerateResponse(tool_call=event)
        case Finish():
            if text := reasoning.rest():
                yield GenerateResponse(text=text)
            _TOKENS.labels("prompt").inc(event.prompt_tokens)
            _TOKENS.labels("completion").inc(event.completion_tokens)
            yield GenerateResponse(finish=event)


class LlmServicer(llm_pb2_grpc.LlmServicer):
    def __init__(self, engine: Engine, settings: LlmSettings) -> None:
        self._engine = engine
        self._settings = settings
        self._active = 0
        _CAPACITY.set(settings.llm_capacity)
        _ACTIVE.set_function(lambda: self._active)

    # Not a generator: gRPC abandons one that is cancelled during a write, and the engine would run on.
    async def Generate(  # type: ignore[override]
        self, request: GenerateRequest, context: "grpc.aio.ServicerContext[GenerateRequest, GenerateResponse]"
    ) -> None:
        follow_request(context)
        outcome = grpc.StatusCode.OK
        try:
            chat = checked(request, self._settings)
            with self._slot():
                await self._relay(chat, context)
        except (asyncio.CancelledError, grpc.aio.InternalError):  # The second is a write to a caller that has gone.
            outcome = grpc.StatusCode.CANCELLED
            raise asyncio.CancelledError from None
        except ReplyError as error:
            outcome = error.code
            log.warning("reply failed", code=outcome.name, reason=error.reason)
            await context.abort(outcome, error.reason)
        except Exception:
            outcome = grpc.StatusCode.INTERNAL
            log.exception("engine failed")
            await context.abort(outcome, "The engine failed.")
        finally:
            _CALLS.labels(outcome.name.lower()).inc()

    async def Prepare(
        self, request: PrepareRequest, context: "grpc.aio.ServicerContext[PrepareRequest, PrepareResponse]"
    ) -> PrepareResponse:
        try:
            self._engine.prepare(checked_hint(request))
        except ReplyError as error:
            await context.abort(error.code, error.reason)
        return PrepareResponse()

    async def ListModels(self, request: ListModelsRequest, context: object) -> ListModelsResponse:
        return ListModelsResponse(models=[Model(name="myra", local=True, calls_tools=bool(self._settings.llm_url))])

    @contextmanager
    def _slot(self) -> Iterator[None]:
        if self._active >= self._settings.llm_capacity:
            raise ReplyError(grpc.StatusCode.RESOURCE_EXHAUSTED, "The language model is at capacity.")
        self._active += 1
        try:
            yield
        finally:
            self._active -= 1

    async def _relay(self, chat: Chat, context: "grpc.aio.ServicerContext[GenerateRequest, GenerateResponse]") -> None:
        reasoning = ReasoningFilter()
        waiting_since_s: float | None = time.monotonic()
        async with aclosing(self._engine.reply(chat)) as events:
            async for event in events:
                for response in _responses(event, reasoning):
                    if waiting_since_s is not None:
                        _FIRST_DELTA.observe(time.monotonic() - waiting_since_s)
                        waiting_since_s = None
                    await context.write(response)
