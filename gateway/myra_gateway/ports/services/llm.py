"""The language model."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

import grpc
import structlog

from myra_gateway.ports.services.channel import is_serving, request_metadata
from myra_gateway.ports.store.records import Author
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_gateway.pure.limits import Limits
from myra_protos.common.v1.priority_pb2 import PRIORITY_URGENT
from myra_protos.llm.v1 import llm_pb2, llm_pb2_grpc

log = structlog.get_logger()

MODEL_NAME = "myra"

# Guarding and splitting text takes microseconds a character, so a huge delta would hold up every other session.
_PIECE_CHARACTERS = 256
_PREPARE_S = 1
_ROLES = {Author.USER: llm_pb2.ROLE_USER, Author.ASSISTANT: llm_pb2.ROLE_ASSISTANT}


@dataclass(frozen=True)
class Line:
    author: Author
    text: str


class Llm:
    def __init__(self, channel: grpc.aio.Channel, limits: Limits) -> None:
        self._channel = channel
        self._stub = llm_pb2_grpc.LlmStub(channel)
        self._limits = limits

    async def is_serving(self) -> bool:
        return await is_serving(self._channel)

    async def prepare(self, persona: str, lines: Sequence[Line], cache_salt: str) -> None:
        """Only a hint, so its failure is left for `generate` to find."""
        request = llm_pb2.PrepareRequest(model=MODEL_NAME, messages=_messages(persona, lines), cache_salt=cache_salt)
        with contextlib.suppress(grpc.aio.AioRpcError):
            await self._stub.Prepare(request, timeout=_PREPARE_S, metadata=request_metadata())

    async def generate(self, persona: str, lines: Sequence[Line], cache_salt: str) -> AsyncGenerator[str]:
        """Closing the generator stops the model."""
        request = llm_pb2.GenerateRequest(
            model=MODEL_NAME, messages=_messages(persona, lines), cache_salt=cache_salt, priority=PRIORITY_URGENT
        )
        call = self._stub.Generate(request, metadata=request_metadata())
        received_bytes, cause = 0, "no finish"
        try:
            while True:
                async with asyncio.timeout(self._limits.model_wait_s):
                    response = await call.read()
                if not isinstance(response, llm_pb2.GenerateResponse):
                    break
                if response.HasField("finish"):
                    return
                received_bytes += response.ByteSize()
                if received_bytes > self._limits.response_bytes:
                    cause = "response too large"
                    break
                for start in range(0, len(response.text), _PIECE_CHARACTERS):
                    if start:
                        await asyncio.sleep(0)
                    yield response.text[start : start + _PIECE_CHARACTERS]
        except grpc.aio.AioRpcError as error:
            cause = error.code().name
        except TimeoutError:
            cause = "timeout"
        finally:
            call.cancel()
        log.warning("generation failed", cause=cause)
        raise AnswerError(AnswerCode.ANSWER_FAILED)


def _messages(persona: str, lines: Sequence[Line]) -> list[llm_pb2.Message]:
    system = llm_pb2.Message(role=llm_pb2.ROLE_SYSTEM, content=persona)
    return [system, *(llm_pb2.Message(role=_ROLES[line.author], content=line.text) for line in lines)]
