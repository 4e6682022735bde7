"""The real LLM service on a loopback port, and a caller's view of it."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

from myra_llm.main import load
from myra_llm.settings import LlmSettings
from myra_protos.llm.v1 import llm_pb2, llm_pb2_grpc
from myra_service.errors import SetupError
from myra_service.grpc_options import CHANNEL_OPTIONS
from myra_service.grpc_server import serving

DEADLINE_S = 60


def system(content):
    return llm_pb2.Message(role=llm_pb2.ROLE_SYSTEM, content=content)


def user(content):
    return llm_pb2.Message(role=llm_pb2.ROLE_USER, content=content)


def assistant(content="", **fields):
    return llm_pb2.Message(role=llm_pb2.ROLE_ASSISTANT, content=content, **fields)


@dataclass
class Reply:
    deltas: list
    tool_calls: list
    finish: llm_pb2.Finish

    @property
    def text(self):
        return "".join(self.deltas)


@dataclass
class Llm:
    channel: grpc.aio.Channel
    address: str = ""

    def call(self, *messages, **fields):
        request = llm_pb2.GenerateRequest(messages=messages, **fields)
        return llm_pb2_grpc.LlmStub(self.channel).Generate(request, timeout=DEADLINE_S)

    async def ask(self, *messages, **fields):
        *pieces, last = [response async for response in self.call(*messages, **fields)]
        assert last.HasField("finish")
        assert all(piece.text or piece.HasField("tool_call") or not piece.HasField("event") for piece in pieces)
        assert all(piece.ListFields() for piece in pieces)
        tool_calls = [piece.tool_call for piece in pieces if piece.HasField("tool_call")]
        return Reply([piece.text for piece in pieces if piece.text], tool_calls, last.finish)

    async def prepare(self, *messages, **fields):
        request = llm_pb2.PrepareRequest(messages=messages, **fields)
        await llm_pb2_grpc.LlmStub(self.channel).Prepare(request, timeout=DEADLINE_S)

    async def models(self):
        listed = await llm_pb2_grpc.LlmStub(self.channel).ListModels(llm_pb2.ListModelsRequest(), timeout=DEADLINE_S)
        return {model.name: model for model in listed.models}

    async def failure(self, *messages, **fields):
        with pytest.raises(grpc.aio.AioRpcError) as error:
            await self.ask(*messages, **fields)
        return error.value

    async def until_health(self, status):
        question = health_pb2.HealthCheckRequest(service="myra.llm.v1.Llm")
        watch = health_pb2_grpc.HealthStub(self.channel).Watch(question, timeout=DEADLINE_S)
        while (await watch.read()).status != health_pb2.HealthCheckResponse.ServingStatus.Value(status):
            pass
        watch.cancel()


def tokens_of(server, request):
    """As the model sees them."""
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {server.key}"}, trust_env=False) as http:
        text = http.post("/apply-template", json={"messages": request["messages"]}).json()["prompt"]
        return [
            each["piece"]
            for each in http.post("/tokenize", json={"content": text, "with_pieces": True}).json()["tokens"]
        ]


async def next_text(call):
    while not (text := (await call.read()).text):
        pass
    return text


@asynccontextmanager
async def llm_service(**settings):
    async with (
        load(LlmSettings(**{"llm_temperature": 0, "llm_threads": 1} | settings)) as service,
        serving(service) as port,
        grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel,
    ):
        yield Llm(channel, f"127.0.0.1:{port}")


async def setup_error(**settings):
    with pytest.raises(SetupError) as error:
        async with llm_service(**settings):
            pass
    assert "\n" not in str(error.value)
    return str(error.value)


async def until_metric(name, value, **labels):
    async with asyncio.timeout(DEADLINE_S):
        while REGISTRY.get_sample_value(name, labels) != value:
            await asyncio.sleep(0.005)
