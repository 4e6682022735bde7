"""Checks a request, and fills in what it leaves to the settings."""

import json

import grpc

from myra_llm.engine import Chat, Hint, ReplyError, invalid
from myra_llm.settings import SERVED_NAME, LlmSettings
from myra_protos.common.v1.priority_pb2 import Priority
from myra_protos.llm.v1 import llm_pb2

# More than a context of 128,000 tokens holds, and little enough to keep the work of trimming small.
MAX_REQUEST_BYTES = 2 * 1024 * 1024
MAX_MESSAGES = 4096

_SPEAKERS = (llm_pb2.ROLE_USER, llm_pb2.ROLE_ASSISTANT, llm_pb2.ROLE_TOOL)


def _check_conversation(request: llm_pb2.GenerateRequest | llm_pb2.PrepareRequest) -> None:
    if request.model not in ("", SERVED_NAME):
        raise ReplyError(grpc.StatusCode.NOT_FOUND, f"The only model is {SERVED_NAME}.")
    if len(request.messages) > MAX_MESSAGES or request.ByteSize() > MAX_REQUEST_BYTES:
        raise invalid(f"A request holds at most {MAX_MESSAGES} messages and {MAX_REQUEST_BYTES} bytes.")
    roles = [message.role for message in request.messages]
    if any(role not in _SPEAKERS for role in (roles[1:] if roles[:1] == [llm_pb2.ROLE_SYSTEM] else roles)):
        raise invalid("Every message needs a role, and only the first may be a system message.")
    if not all(_is_object(call.arguments_json) for message in request.messages for call in message.tool_calls):
        raise invalid("A tool call's arguments must be a JSON object.")


def checked_hint(request: llm_pb2.PrepareRequest) -> Hint:
    _check_conversation(request)
    return Hint(list(request.messages), request.cache_salt)


def checked(request: llm_pb2.GenerateRequest, settings: LlmSettings) -> Chat:
    _check_conversation(request)
    if all(message.role != llm_pb2.ROLE_USER for message in request.messages):
        raise invalid("There is no user message.")
    if not all(tool.name and _is_object(tool.parameters_json) for tool in request.tools):
        raise invalid("A tool needs a name, and its parameters must be a JSON object.")
    if request.priority not in Priority.values():
        raise invalid("The priority is unknown.")

    sampling = request.sampling
    temperature = sampling.temperature if sampling.HasField("temperature") else settings.llm_temperature
    top_p = sampling.top_p if sampling.HasField("top_p") else 1
    max_tokens = sampling.max_tokens if sampling.HasField("max_tokens") else settings.llm_max_tokens
    if not (0 <= temperature <= 2 and 0 < top_p <= 1 and max_tokens >= 1):
        raise invalid("temperature must be from 0 to 2, top_p above 0 and at most 1, and max_tokens at least 1.")
    return Chat(
        messages=list(request.messages),
        tools=list(request.tools),
        temperature=temperature,
        top_p=top_p,
        max_tokens=max_tokens,
        cache_salt=request.cache_salt,
        priority=request.priority,
    )


def _is_object(text: str) -> bool:
    try:
        value = json.loads(text or "{}")
        # The parser lets NaN and half a surrogate pair through, and neither can be sent on.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)
