"""The stack's language model, behind the API that Pipecat speaks."""

import asyncio
import contextlib
import json
import socket
from collections.abc import AsyncIterator, Iterator
from typing import Any

import grpc
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

from myra_gateway.ports.services.channel import is_serving
from myra_gateway.settings import GatewaySettings
from myra_llm.remote.server import http_client
from myra_llm.remote.start import connect
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_protos.common.v1.priority_pb2 import PRIORITY_URGENT
from myra_protos.llm.v1 import llm_pb2, llm_pb2_grpc
from myra_service.errors import SetupError
from myra_service.grpc_options import CHANNEL_OPTIONS

_ROLES = {"system": llm_pb2.ROLE_SYSTEM, "user": llm_pb2.ROLE_USER, "assistant": llm_pb2.ROLE_ASSISTANT}
_REPLY_S = 420


@contextlib.asynccontextmanager
async def shared_llm() -> AsyncIterator[dict[str, Any]]:
    """Gives its URL and key, and the fields that make a request's sampling equal to the stack's."""
    settings = LlmSettings.load()
    if settings.llm_url:
        async with http_client(settings.llm_url, settings.llm_api_key) as client:
            remote = await connect(client, settings)
        body: dict[str, Any] = {"temperature": settings.llm_temperature, "max_tokens": settings.llm_max_tokens}
        body |= {"chat_template_kwargs": {"enable_thinking": False}} if remote.takes_thinking_switch else {}
        key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none"
        yield {"url": settings.llm_url, "key": key, "model": remote.model.id, "body": body | {"top_p": 1}}
    else:
        async with shim(GatewaySettings.load().llm_address) as url:
            yield {"url": url, "key": "none", "model": SERVED_NAME, "body": {}}


@contextlib.asynccontextmanager
async def shim(address: str) -> AsyncIterator[str]:
    """Streams chat completions from an LLM service. Sampling is left to the service, as the gateway leaves it."""

    async def complete(request: Request) -> StreamingResponse:
        body = await request.json()
        generate = llm_pb2.GenerateRequest(
            messages=[llm_pb2.Message(role=_ROLES[each["role"]], content=each["content"]) for each in body["messages"]],
            cache_salt=body["cache_salt"],
            priority=PRIORITY_URGENT,
        )
        return StreamingResponse(_chunks(channel, generate), media_type="text/event-stream")

    async with grpc.aio.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        if not await is_serving(channel):
            raise SetupError(
                f"The peer needs the stack's language model, and none answers at {address}. "
                "Run this beside `myra-voice up`, or set MYRA_LLM_URL or MYRA_LLM_ADDRESS."
            )
        app = Starlette(routes=[Route("/v1/chat/completions", complete, methods=["POST"])])
        server = _Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
        # Without the protocol's number, asyncio leaves Nagle's algorithm on, which would delay the peer's tokens.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            await serving


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C is for the benchmark."""
        yield


async def _chunks(channel: grpc.aio.Channel, request: llm_pb2.GenerateRequest) -> AsyncIterator[str]:
    generation = llm_pb2_grpc.LlmStub(channel).Generate(request, timeout=_REPLY_S)
    try:
        while isinstance(response := await generation.read(), llm_pb2.GenerateResponse):
            finish = "stop" if response.HasField("finish") else None
            choice = {"index": 0, "delta": {"content": response.text}, "finish_reason": finish}
            yield f"data: {json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"
    except grpc.aio.AioRpcError as error:
        yield f"data: {json.dumps({'error': {'message': error.code().name}})}\n\n"
    finally:
        generation.cancel()
    yield "data: [DONE]\n\n"
