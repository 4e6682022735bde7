"""Reads a list of requests, and prints why Ministral 3's validator refuses each, or null. It runs in Mistral's venv."""

import json
import sys

from mistral_common.exceptions import MistralCommonException
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode, get_validator
from mistral_common.tokens.tokenizers.base import TokenizerVersion


def fault(body):
    fields = {name: body[name] for name in ("model", "messages", "tools", "tool_choice") if name in body}
    try:
        request = ChatCompletionRequest.from_openai(**fields)
        get_validator(TokenizerVersion.v13, ValidationMode.serving).validate_request(request)
    except (MistralCommonException, ValueError) as error:
        return str(error)
    return None


print(json.dumps([fault(body) for body in json.load(sys.stdin)]))
