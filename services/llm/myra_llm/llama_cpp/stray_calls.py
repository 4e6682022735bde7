"""Keeps tool calls out of the text, where they would be spoken."""

from collections.abc import Iterable, Sequence

from myra_protos.llm.v1.llm_pb2 import ROLE_TOOL, ROLE_USER, Message

_AS_COMPACT_JSON = str.maketrans("'", '"', " \n\t")
# Chat templates list the tools under it, and a model may take it for the start of a call.
_WRONG_TAG = "<tools>"


def without_calls(messages: Sequence[Message]) -> list[Message]:
    """For a reply that may call nothing. A small model that is shown a call writes another, with tags or without."""
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    return [
        Message(role=ROLE_USER, content=f"{names.get(message.tool_call_id, 'Tool')}: {message.content}")
        if message.role == ROLE_TOOL
        else Message(role=message.role, content=message.content)
        for message in messages
        if message.content or not message.tool_calls
    ]


class StrayCallFilter:
    """Ends the text before a call that lacks the tags by which llama.cpp knows one. Holds back what may become one."""

    def __init__(self, tool_names: Iterable[str]) -> None:
        self._openings = tuple(each for name in tool_names for each in (f'{{"name":"{name}"', _WRONG_TAG))
        self.held = ""
        self.has_found = False

    def feed(self, delta: str) -> str:
        text, self.held = self.held + delta, ""
        for at in (at for at, character in enumerate(text) if character in "{<"):
            rest = text[at:].translate(_AS_COMPACT_JSON)
            self.has_found = rest.startswith(self._openings)
            if self.has_found or any(opening.startswith(rest) for opening in self._openings):
                self.held = "" if self.has_found else text[at:]
                return text[:at]
        return text
