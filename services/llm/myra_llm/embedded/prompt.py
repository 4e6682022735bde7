"""Turns a conversation into tokens that fit the context."""

import bisect
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jinja2

from myra_llm.control_tokens import ControlTokens
from myra_llm.embedded.folder import ChatFormat
from myra_llm.engine import Chat, Hint, invalid
from myra_llm.history import LAST_MESSAGE_TOO_LONG, ChatMessage, window, window_starts
from myra_llm.reasoning import CLOSING_TAGS
from myra_protos.llm.v1.llm_pb2 import ROLE_SYSTEM, ROLE_USER, Message

# Prose has about four. Text beyond this many for each token of the context is too long, without tokenising it.
_MOST_CHARACTERS_PER_TOKEN = 16
# History gives way to the reply, but a large max_tokens is mostly never reached, and must not push all of it out.
_MOST_CONTEXT_FOR_REPLY = 0.25
# With the reply's share, that leaves a quarter to the system message and the question before the history must shrink.
_MOST_CONTEXT_FOR_HISTORY = 0.5

_QUESTIONS = [Message(role=ROLE_USER, content=word) for word in ("a", "b")]


@dataclass(frozen=True)
class Prompt:
    tokens: list[str]
    # This many tokens at the start are the same in every conversation, if its system message is everyone's.
    system_length: int
    max_reply_tokens: int


def _first_fitting(starts: list[int], fits: Callable[[int], bool]) -> int:
    """The last start if none fits."""
    return starts[0 if fits(starts[0]) else bisect.bisect_left(starts, True, hi=len(starts) - 1, key=fits)]


def _common_length(*rows: list[str]) -> int:
    differing = (index for index, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
    return next(differing, min(map(len, rows)))


class Prompter:
    def __init__(self, chat_format: ChatFormat, history_tokens: int) -> None:
        self._format = chat_format
        self._history_tokens = min(history_tokens, int(chat_format.context_tokens * _MOST_CONTEXT_FOR_HISTORY))
        self.any_token: str = chat_format.tokenizer.encode("a", add_special_tokens=False).tokens[0]
        # Added tokens also hold plain words and runs of spaces, and some tags, such as <think>, are not marked special.
        self._control_tokens = ControlTokens.exactly(
            token.content
            for token in chat_format.tokenizer.get_added_tokens_decoder().values()
            if token.special or token.content.startswith(("<", "["))
        )

    def prompt(self, chat: Chat) -> Prompt:
        context = self._format.context_tokens
        room = context - min(chat.max_tokens, int(context * _MOST_CONTEXT_FOR_REPLY))

        @functools.cache
        def tokens_from(start: int) -> list[str] | None:
            return self._tokens(chat.messages, start)

        def fits(start: int) -> bool:
            tokens = tokens_from(start)
            return tokens is not None and len(tokens) <= room

        starts = window_starts(chat.messages)
        earliest = self._history_start(chat.messages[: starts[-1]])
        tokens = tokens_from(_first_fitting([start for start in starts if start >= earliest], fits))
        if tokens is None or len(tokens) >= context:
            raise invalid(LAST_MESSAGE_TOO_LONG)
        system_length = 0 if chat.personal_system else self._system_length(chat.messages, tokens)
        return Prompt(tokens, system_length, min(chat.max_tokens, context - len(tokens)))

    def foreseen(self, hint: Hint) -> tuple[tuple[str, ...], int]:
        """How the prompt will begin, whatever is asked next, and how much of that is everyone's."""
        earlier = hint.messages
        start = self._history_start(earlier)
        first, second = (self._tokens([*earlier, question], start) or [] for question in _QUESTIONS)
        tokens = first[: _common_length(first, second)]
        return tuple(tokens), 0 if hint.personal_system else self._system_length(earlier, tokens)

    def _history_start(self, earlier: Sequence[Message]) -> int:
        """Does not depend on the question, so that a history can be read before the question is known."""
        if not (starts := window_starts(earlier)):
            return len(earlier)
        messages = [*earlier, _QUESTIONS[0]]
        room = len(self._tokens(messages, len(earlier)) or []) + self._history_tokens

        def fits(start: int) -> bool:
            tokens = self._tokens(messages, start)
            return tokens is not None and len(tokens) <= room

        return _first_fitting([*starts, len(earlier)], fits)

    def _system_length(self, messages: Sequence[Message], tokens: list[str]) -> int:
        if not messages or messages[0].role != ROLE_SYSTEM:
            return 0
        # Templates put the system message in different places. What stays when the user's words change is its part.
        return _common_length(tokens, *(self._tokens([messages[0], question], 1) or [] for question in _QUESTIONS))

    def _tokens(self, messages: Sequence[Message], start: int) -> list[str] | None:
        """None if they are far beyond the context."""
        text = self._render(window(messages, start, self._control_tokens))
        if len(text) > self._format.context_tokens * _MOST_CHARACTERS_PER_TOKEN:
            return None
        return list(self._format.tokenizer.encode(text, add_special_tokens=False).tokens)

    def _render(self, messages: list[ChatMessage]) -> str:
        try:
            text = self._format.template.render(messages=messages, add_generation_prompt=True)
        except jinja2.TemplateError as error:
            raise invalid("The model's chat template refuses these messages.") from error
        # A template with no switch for thinking opens the thought itself. Closing it is the switch.
        opened = next((tag for tag in CLOSING_TAGS if text.rstrip().endswith(tag)), None)
        return f"{text}{CLOSING_TAGS[opened]}\n\n" if opened else text
