"""What a caller may ask of a reply, checked, and under the names that OpenAI's API gives it."""

import json
from typing import Any

from myra_llm.engine import invalid
from myra_llm.json_text import is_object
from myra_protos.llm.v1 import llm_pb2

MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256

_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "presence_penalty": (-2, 2), "frequency_penalty": (-2, 2)}
# Many clients send these with every request. They ask for nothing, so no engine need refuse them.
_NEUTRAL = {"presence_penalty": 0, "frequency_penalty": 0, "response_format": {"type": "text"}, "stop": []}
_TOOL_USES = {llm_pb2.TOOL_USE_NONE: "none", llm_pb2.TOOL_USE_REQUIRED: "required"}
# A float comes over the wire in 32 bits, where 0.7 is 0.699999988.
_SIGNIFICANT = ".7g"


def given_options(request: llm_pb2.GenerateRequest) -> dict[str, Any]:
    options = _sampling(request.sampling) | _tool_options(request)
    if request.response_format_json:
        if not is_object(request.response_format_json):
            raise invalid("response_format must be a JSON object.")
        options["response_format"] = json.loads(request.response_format_json)
    return {name: value for name, value in options.items() if value != _NEUTRAL.get(name)}


def _sampling(sampling: llm_pb2.Sampling) -> dict[str, Any]:
    options: dict[str, Any] = {field.name: value for field, value in sampling.ListFields()}
    for name, (least, most) in _RANGES.items():
        if name in options:
            if not least <= options[name] <= most:
                raise invalid(f"{name} must be from {least} to {most}.")
            options[name] = float(format(options[name], _SIGNIFICANT))
    for name in ("top_p", "max_tokens"):
        if options.get(name) == 0:
            raise invalid(f"{name} must be above 0.")
    if len(sampling.stop) > MAX_STOPS or not all(0 < len(stop) <= MAX_STOP_CHARACTERS for stop in sampling.stop):
        raise invalid(f"stop holds at most {MAX_STOPS} strings, each of 1 to {MAX_STOP_CHARACTERS} characters.")
    return options | {"stop": list(sampling.stop)}


def _tool_options(request: llm_pb2.GenerateRequest) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if request.HasField("forced_tool"):
        if all(tool.name != request.forced_tool for tool in request.tools):
            raise invalid("tool_choice names a tool that is not among the tools.")
        options["tool_choice"] = {"type": "function", "function": {"name": request.forced_tool}}
    elif request.tool_use == llm_pb2.TOOL_USE_REQUIRED and not request.tools:
        raise invalid("tool_choice requires a call, but there are no tools.")
    elif request.tool_use in _TOOL_USES:
        options["tool_choice"] = _TOOL_USES[request.tool_use]
    if request.HasField("parallel_tool_calls"):
        options["parallel_tool_calls"] = request.parallel_tool_calls
    return options if request.tools else {}
