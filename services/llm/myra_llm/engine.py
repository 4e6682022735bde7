"""What the service asks of an engine."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

import grpc

from myra_protos.llm.v1.llm_pb2 import Finish, Message, Tool, ToolCallDelta

Event = str | ToolCallDelta | Finish


@dataclass(frozen=True)
class Chat:
    """A request that has been checked, with every default filled in."""

    messages: list[Message]
    tools: list[Tool]
    temperature: float
    top_p: float
    max_tokens: int
    cache_salt: str
    priority: int


@dataclass(frozen=True)
class Hint:
    """All but the last message of a chat that is likely to come."""

    messages: list[Message]
    cache_salt: str

    def foretold(self, chat: Chat) -> bool:
        return chat.cache_salt == self.cache_salt and chat.messages[: len(self.messages)] == self.messages


class ReplyError(Exception):
    """Ends a call. The reason is logged, so it quotes neither a message nor a server, which may echo one."""

    def __init__(self, code: grpc.StatusCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason


def invalid(reason: str) -> ReplyError:
    return ReplyError(grpc.StatusCode.INVALID_ARGUMENT, reason)


def broken(reason: str) -> ReplyError:
    return ReplyError(grpc.StatusCode.INTERNAL, reason)


class Engine(Protocol):
    def reply(self, chat: Chat) -> AsyncGenerator[Event, None]:
        """Ends with one Finish, or raises `ReplyError`. Closing it returns once the work has stopped."""

    def prepare(self, hint: Hint) -> None:
        """Returns at once."""
