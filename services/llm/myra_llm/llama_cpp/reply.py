"""Follows a reply chunk by chunk: its text, its tool calls, and whether it is over."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from myra_llm.json_text import is_object
from myra_llm.llama_cpp.prompt import Prompt
from myra_llm.llama_cpp.server import Chunk
from myra_llm.llama_cpp.stray_calls import StrayCallFilter
from myra_protos.llm.v1 import llm_pb2
from myra_protos.llm.v1.llm_pb2 import Finish, FinishReason, GenerateResponse, ToolCallDelta, Usage

# Longer than the repeats that people mean, such as the zeros of a large number or a word said three times.
_SHORTEST_LOOP_TOKENS = 32
# A few sentences. A longer cycle runs into max_tokens soon enough.
_LONGEST_CYCLE_TOKENS = 128


def ends_in_a_loop(tokens: Sequence[object]) -> bool:
    """A penalty on repeats would bend every answer; this leaves alone all that do not loop."""
    for cycle in range(1, min(len(tokens) // 2, _LONGEST_CYCLE_TOKENS) + 1):
        if tokens[-1] == tokens[-1 - cycle]:
            repeats = max(2, math.ceil(_SHORTEST_LOOP_TOKENS / cycle))
            if list(tokens[-cycle * repeats :]) == list(tokens[-cycle:]) * repeats:
                return True
    return False


class Reply:
    """It may be paused, and then goes on from its text. Calls are held until the end, so none is ever half sent."""

    def __init__(
        self, prompt: Prompt, max_tokens: int, *, is_json: bool = False, call_opener: str = "", must_call: bool = False
    ) -> None:
        self._prompt = prompt
        self._max_tokens = max_tokens
        self._is_json = is_json
        self._call_opener = call_opener
        # Its call is then begun for it. Merely told that it must call, a model may talk for ever.
        self._must_call = must_call
        self._stray_calls = StrayCallFilter(() if is_json else (tool["function"]["name"] for tool in prompt.tools))
        self._texts: list[str] = []
        self._shown = ""
        self._calls: list[ToolCallDelta] = []
        self._text_tokens = self._earlier_tokens = self.tokens = 0
        self.reason: FinishReason.ValueType = llm_pb2.FINISH_REASON_UNSPECIFIED

    @property
    def must_restart(self) -> bool:
        """The model has begun a call in a way that llama.cpp does not know for one."""
        return self._stray_calls.has_found

    @property
    def is_over(self) -> bool:
        return self.reason != llm_pb2.FINISH_REASON_UNSPECIFIED

    @property
    def usage(self) -> Usage:
        return Usage(prompt_tokens=self._prompt.tokens, completion_tokens=self.tokens)

    def resume(self) -> dict[str, Any]:
        """The fields of the request that takes the reply on from where it is."""
        self._calls.clear()
        if self.must_restart:
            self._must_call, self._stray_calls.has_found = True, False
        self._earlier_tokens = self.tokens = self._text_tokens
        fields = self._prompt.fields | {"max_tokens": self._max_tokens - self.tokens}
        if begun := self._shown + (self._call_opener if self._must_call else self._stray_calls.held):
            fields["messages"] = [*self._prompt.messages, {"role": "assistant", "content": begun}]
            fields |= {"continue_final_message": True, "add_generation_prompt": False}
        return fields

    def add(self, chunk: Chunk) -> str:
        """Gives the chunk's text."""
        choice = chunk["choices"][0]
        if "timings" in chunk:
            self.tokens = self._earlier_tokens + chunk["timings"]["predicted_n"]
        if text := choice["delta"].get("content") or "":
            self._texts.append(text)
            self._text_tokens = self.tokens
        for piece in choice["delta"].get("tool_calls", ()):
            if piece["index"] == len(self._calls):
                self._calls.append(ToolCallDelta(index=piece["index"]))
            call = self._calls[piece["index"]]
            call.id += piece.get("id", "")
            call.name += piece["function"].get("name", "")
            call.arguments_json += piece["function"].get("arguments", "")

        shown = self._stray_calls.feed(text)
        self._shown += shown
        if self.must_restart:
            if self._must_call or not self._call_opener or self.tokens >= self._max_tokens:
                self.reason = llm_pb2.FINISH_REASON_STOP
        elif self._repeats_a_call():  # It would go on doing so.
            self._calls.pop()
            self.reason = llm_pb2.FINISH_REASON_TOOL_CALLS
        elif choice["finish_reason"] == "length" or (text and not self._is_json and ends_in_a_loop(self._texts)):
            self.reason = llm_pb2.FINISH_REASON_LENGTH
        elif choice["finish_reason"] and not all(map(_is_whole, self._calls)):  # A stop string fell inside it.
            self._calls.clear()
            self.reason = llm_pb2.FINISH_REASON_STOP
        elif choice["finish_reason"]:
            self.reason = llm_pb2.FINISH_REASON_TOOL_CALLS if self._calls else llm_pb2.FINISH_REASON_STOP
        elif text and self.tokens >= self._max_tokens:  # After a pause just here, there would be nothing to ask for.
            self.reason = llm_pb2.FINISH_REASON_LENGTH
        return shown + self._stray_calls.held if self.is_over else shown

    def ending(self) -> Iterator[GenerateResponse]:
        usage = self.usage
        if self.reason == llm_pb2.FINISH_REASON_TOOL_CALLS:
            yield from (GenerateResponse(tool_call=call, usage=usage) for call in self._calls)
        yield GenerateResponse(
            finish=Finish(
                reason=self.reason, prompt_tokens=usage.prompt_tokens, completion_tokens=usage.completion_tokens
            )
        )

    def _repeats_a_call(self) -> bool:
        said = [(call.name, call.arguments_json) for call in self._calls]
        return len(said) > 1 and said[-1] in said[:-1]


def _is_whole(call: ToolCallDelta) -> bool:
    return bool(call.arguments_json) and is_object(call.arguments_json)
