"""Checks a request, and fills in what it leaves to the settings."""

import re

from myra_llm.engine import Chat, Hint, invalid
from myra_llm.json_text import is_object
from myra_llm.options import given_options
from myra_llm.settings import LlmSettings
from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL, Priority
from myra_protos.llm.v1 import llm_pb2

# More than a context of 128,000 tokens holds, and little enough to keep the work of trimming small.
MAX_REQUEST_BYTES = 2 * 1024 * 1024
MAX_MESSAGES = 4096

_SPEAKERS = (llm_pb2.ROLE_USER, llm_pb2.ROLE_ASSISTANT, llm_pb2.ROLE_TOOL)
_TOOL_NAME = re.compile(r"[\w.-]{1,128}", re.ASCII)


def _check_conversation(request: llm_pb2.GenerateRequest | llm_pb2.PrepareRequest) -> None:
    if len(request.messages) > MAX_MESSAGES or request.ByteSize() > MAX_REQUEST_BYTES:
        raise invalid(f"A request holds at most {MAX_MESSAGES} messages and {MAX_REQUEST_BYTES} bytes.")
    roles = [message.role for message in request.messages]
    if any(role not in _SPEAKERS for role in (roles[1:] if roles[:1] == [llm_pb2.ROLE_SYSTEM] else roles)):
        raise invalid("Every message needs a role, and only the first may be a system message.")
    if not all(_TOOL_NAME.fullmatch(tool.name) and is_object(tool.parameters_json) for tool in request.tools):
        raise invalid("A tool needs a name of letters, digits and _ . -, and its parameters must be a JSON object.")


def checked_hint(request: llm_pb2.PrepareRequest) -> Hint:
    _check_conversation(request)
    return Hint(list(request.messages), list(request.tools), request.cache_salt, request.personal_system)


def checked(request: llm_pb2.GenerateRequest, settings: LlmSettings) -> Chat:
    _check_conversation(request)
    if all(message.role != llm_pb2.ROLE_USER for message in request.messages):
        raise invalid("There is no user message.")
    if request.priority not in Priority.values():
        raise invalid("The priority is unknown.")

    options = given_options(request)
    max_tokens = settings.llm_typed_max_tokens if request.priority == PRIORITY_NORMAL else settings.llm_max_tokens
    return Chat(
        messages=list(request.messages),
        tools=list(request.tools),
        temperature=options.get("temperature", settings.llm_temperature),
        top_p=options.get("top_p", 1),
        max_tokens=options.get("max_tokens", max_tokens),
        cache_salt=request.cache_salt,
        priority=request.priority,
        options=options,
        personal_system=request.personal_system,
    )
