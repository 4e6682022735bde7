"""Earlier tool calls and their results, in a form that a model takes."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from myra_protos.llm.v1.llm_pb2 import ROLE_TOOL, ROLE_USER, Message, ToolCall

# Mistral's tokenizers take either for a missing id.
_NO_ID = ("", "null")


def paired(messages: Sequence[Message]) -> Iterator[Message]:
    """Each call is followed by its one result. A call with none is left out, and any other result becomes text."""
    names = _tool_names(messages)
    groups: list[tuple[Message, list[Message]]] = [(Message(), [])]
    for message in messages:
        if message.role == ROLE_TOOL:
            groups[-1][1].append(message)
        else:
            groups.append((message, []))
    yield from (_as_text(result, names) for result in groups[0][1])
    for message, results in groups[1:]:
        yield from _answered(message, results, names)


def without_calls(messages: Sequence[Message]) -> list[Message]:
    """For a reply that may call nothing. A small model that is shown a call writes another, with tags or without."""
    names = _tool_names(messages)
    return [
        _as_text(message, names) if message.role == ROLE_TOOL else Message(role=message.role, content=message.content)
        for message in messages
        if message.content or not message.tool_calls
    ]


def _answered(message: Message, results: Sequence[Message], names: Mapping[str, str]) -> list[Message]:
    waiting: defaultdict[str, deque[Message]] = defaultdict(deque)
    for result in results:
        waiting[result.tool_call_id].append(result)
    spare_ids = (call_id for number in count() if (call_id := f"call{number:05}") not in waiting)
    calls, answers, taken = [], [], set(_NO_ID)
    for call in message.tool_calls:
        if waiting[call.id]:
            call_id = next(spare_ids) if call.id in taken else call.id
            taken.add(call_id)
            calls.append(ToolCall(id=call_id, name=call.name, arguments_json=call.arguments_json))
            answers.append(Message(role=ROLE_TOOL, content=waiting[call.id].popleft().content, tool_call_id=call_id))
    others = [_as_text(result, names) for rest in waiting.values() for result in rest]
    return [Message(role=message.role, content=message.content, tool_calls=calls), *answers, *others]


def _tool_names(messages: Sequence[Message]) -> dict[str, str]:
    return {call.id: call.name for message in messages for call in message.tool_calls}


def _as_text(result: Message, names: Mapping[str, str]) -> Message:
    return Message(role=ROLE_USER, content=f"{names.get(result.tool_call_id, 'Tool')}: {result.content}")
