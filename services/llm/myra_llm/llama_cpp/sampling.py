"""A chat's options, as llama.cpp takes them."""

from typing import Any

from myra_llm.engine import Chat, invalid
from myra_llm.llama_cpp.model_file import ModelFile
from myra_llm.llama_cpp.patterns import with_plain_patterns
from myra_llm.llama_cpp.schemas import check_schema
from myra_protos.llm.v1.llm_pb2 import Tool

# Sampling from the whole vocabulary sorts it for every token, and its tail is where a small model's nonsense lies.
_TOP_K = 40
# Below this, sampling picks the best token anyway, and dividing by the temperature can overflow.
_LOWEST_SAMPLING_TEMPERATURE = 0.01
# llama.cpp's seed has 32 bits, of which the highest value means "at random".
_SEEDS = 2**32 - 1
_AS_GIVEN = ("stop", "presence_penalty", "frequency_penalty", "parallel_tool_calls")


def sampling_fields(temperature: float, top_p: float) -> dict[str, Any]:
    if temperature < _LOWEST_SAMPLING_TEMPERATURE:
        return {"temperature": 0, "top_k": 1}
    return {"temperature": temperature, "top_k": _TOP_K, "top_p": top_p, "min_p": 0}


def callable_tools(chat: Chat) -> list[Tool]:
    """llama.cpp cannot be told which tool to call, and leaves a call in the text when it is told to call none."""
    match chat.options.get("tool_choice"):
        case "none":
            return []
        case {"function": {"name": name}}:
            return [tool for tool in chat.tools if tool.name == name]
        case _:
            return chat.tools


def option_fields(chat: Chat, model: ModelFile) -> dict[str, Any]:
    fields = sampling_fields(chat.temperature, chat.top_p)
    fields |= {name: chat.options[name] for name in _AS_GIVEN if name in chat.options}
    if "seed" in chat.options:
        fields["seed"] = chat.options["seed"] % _SEEDS
    if model.call_opener and not callable_tools(chat):
        fields["logit_bias"] = [[model.control_tokens[model.call_opener], False]]
    if chat.options.get("tool_choice", "none") != "none":
        fields["tool_choice"] = "required"
    elif "response_format" in chat.options:
        fields["response_format"] = _response_format(chat.options["response_format"])
    return fields


def _response_format(given: dict[str, Any]) -> dict[str, Any]:
    match given:
        case {"type": "json_object"}:
            schema: dict[str, Any] = {}
        case {"type": "json_schema", "json_schema": {"schema": dict() as schema}}:
            pass
        case _:
            raise invalid("response_format must be of type text, json_object, or json_schema with a schema.")
    check_schema(schema)
    return {"type": "json_schema", "json_schema": {"schema": with_plain_patterns(schema) or {"type": "object"}}}
