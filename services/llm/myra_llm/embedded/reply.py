"""Follows a reply token by token: its text, and whether it is over."""

import math

from tokenizers.decoders import DecodeStream

from myra_llm.embedded.folder import ChatFormat
from myra_llm.reasoning import CLOSING_TAGS
from myra_protos.llm.v1.llm_pb2 import FINISH_REASON_LENGTH, FINISH_REASON_STOP, FinishReason

# Longer than the repeats that people mean, such as the zeros of a large number or a word said three times.
_SHORTEST_LOOP_TOKENS = 32
# A few sentences. A longer cycle runs into max_tokens soon enough.
_LONGEST_CYCLE_TOKENS = 128

_THOUGHT_TAGS = {*CLOSING_TAGS, *CLOSING_TAGS.values()}


def ends_in_a_loop(ids: list[int]) -> bool:
    """A penalty on repeats would bend every answer; this leaves alone all that do not loop."""
    for cycle in range(1, min(len(ids) // 2, _LONGEST_CYCLE_TOKENS) + 1):
        if ids[-1] == ids[-1 - cycle]:
            repeats = max(2, math.ceil(_SHORTEST_LOOP_TOKENS / cycle))
            if ids[-cycle * repeats :] == ids[-cycle:] * repeats:
                return True
    return False


def silent_ids(chat_format: ChatFormat) -> frozenset[int]:
    """Control tokens are not text. Those around a thought stay, for without them it would pass as the answer."""
    added = chat_format.tokenizer.get_added_tokens_decoder()
    return chat_format.end_ids | {
        number for number, token in added.items() if token.special and token.content not in _THOUGHT_TAGS
    }


class Reply:
    def __init__(self, chat_format: ChatFormat, silent: frozenset[int]) -> None:
        self._format = chat_format
        self._silent = silent
        self._decoder = DecodeStream(skip_special_tokens=False)
        self.ids: list[int] = []

    def add(self, token_id: int) -> str:
        """The text that this token completes: none while it is a part of a character."""
        self.ids.append(token_id)
        return "" if token_id in self._silent else self._decoder.step(self._format.tokenizer, token_id) or ""

    def is_over(self, max_tokens: int) -> bool:
        return len(self.ids) >= max_tokens or self.finish_reason == FINISH_REASON_STOP or ends_in_a_loop(self.ids)

    @property
    def finish_reason(self) -> FinishReason.ValueType:
        return FINISH_REASON_STOP if self._format.end_ids.intersection(self.ids[-1:]) else FINISH_REASON_LENGTH
