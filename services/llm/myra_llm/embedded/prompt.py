"""Turns a conversation into tokens that fit the context."""

import bisect
import functools
from dataclasses import dataclass

import jinja2

from myra_llm.control_tokens import ControlTokens
from myra_llm.embedded.folder import ChatFormat
from myra_llm.engine import Chat, invalid
from myra_llm.history import LAST_MESSAGE_TOO_LONG, ChatMessage, window, window_starts
from myra_llm.reasoning import CLOSING_TAGS

# Prose has about four. Text beyond this many for each token of the context is too long, without tokenising it.
_MOST_CHARACTERS_PER_TOKEN = 16
# History gives way to the reply, but a large max_tokens is mostly never reached, and must not push all of it out.
_MOST_CONTEXT_FOR_REPLY = 0.25


@dataclass(frozen=True)
class Prompt:
    tokens: list[str]
    # This many tokens at the start are the same in every conversation with this system message.
    system_length: int
    max_reply_tokens: int


class Prompter:
    def __init__(self, chat_format: ChatFormat) -> None:
        self._format = chat_format
        # Added tokens also hold plain words and runs of spaces, and some tags, such as <think>, are not marked special.
        self._control_tokens = ControlTokens.exactly(
            token.content
            for token in chat_format.tokenizer.get_added_tokens_decoder().values()
            if token.special or token.content.startswith(("<", "["))
        )

    def prompt(self, chat: Chat) -> Prompt:
        context = self._format.context_tokens
        room = context - min(chat.max_tokens, int(context * _MOST_CONTEXT_FOR_REPLY))

        def messages_from(start: int) -> list[ChatMessage]:
            return window(chat.messages, start, self._control_tokens)

        @functools.cache
        def tokens_from(start: int) -> list[str] | None:
            text = self._render(messages_from(start))
            return self._tokenise(text) if len(text) <= context * _MOST_CHARACTERS_PER_TOKEN else None

        def fits(start: int) -> bool:
            tokens = tokens_from(start)
            return tokens is not None and len(tokens) <= room

        starts = window_starts(chat.messages)
        start = starts[0 if fits(starts[0]) else bisect.bisect_left(starts, True, hi=len(starts) - 1, key=fits)]
        tokens = tokens_from(start)
        if tokens is None or len(tokens) >= context:
            raise invalid(LAST_MESSAGE_TOO_LONG)
        system_length = self._system_length(messages_from(start)[0], tokens)
        return Prompt(tokens, system_length, min(chat.max_tokens, context - len(tokens)))

    def _system_length(self, first: ChatMessage, tokens: list[str]) -> int:
        if first["role"] != "system":
            return 0
        # Templates put the system message in different places. What stays when the user's words change is its part.
        others = [self._tokenise(self._render([first, {"role": "user", "content": word}])) for word in ("a", "b")]
        return next((index for index, row in enumerate(zip(tokens, *others, strict=False)) if len(set(row)) > 1), 0)

    def _render(self, messages: list[ChatMessage]) -> str:
        try:
            text = self._format.template.render(messages=messages, add_generation_prompt=True)
        except jinja2.TemplateError as error:
            raise invalid("The model's chat template refuses these messages.") from error
        # A template with no switch for thinking opens the thought itself. Closing it is the switch.
        opened = next((tag for tag in CLOSING_TAGS if text.rstrip().endswith(tag)), None)
        return f"{text}{CLOSING_TAGS[opened]}\n\n" if opened else text

    def _tokenise(self, text: str) -> list[str]:
        return list(self._format.tokenizer.encode(text, add_special_tokens=False).tokens)
