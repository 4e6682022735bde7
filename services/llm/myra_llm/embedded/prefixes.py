"""The account of CTranslate2's cache of prompt states, which matches whole prefixes, and cannot evict or be asked."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

Tokens = tuple[str, ...]

# Room for the stock prompts. A token costs 135 KiB at 135M parameters, as every query head has a copy.
SYSTEM_TOKENS = 512
# About the time to hear an answer and ask the next question.
AWAITED_S = 30
_REMEMBERED_LOSSES = 64


@dataclass
class Entry:
    """A conversation that is being read ahead, or has been."""

    awaited_until_s: float
    read: threading.Event = field(default_factory=threading.Event)


class Prefixes:
    """Shared system messages have room of their own. A personal one is part of a conversation, and so of its salt."""

    def __init__(self, conversation_tokens: int, now_s: Callable[[], float] = time.monotonic) -> None:
        self._conversation_tokens = conversation_tokens
        self._now_s = now_s
        self._systems: set[Tokens] = set()
        self._conversations: dict[tuple[str, Tokens], Entry] = {}
        # The lengths and hashes of conversations that lost their room, or got none, before their reply was asked for.
        self._losses: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_LOSSES)
        self._crowded_until_s = 0.0
        self._lock = threading.Lock()

    @property
    def conversation_tokens(self) -> int:
        return sum(len(tokens) for _, tokens in self._conversations)

    def admit_system(self, tokens: Tokens) -> bool:
        with self._lock:
            if 0 < len(tokens) <= SYSTEM_TOKENS - sum(map(len, self._systems)):
                self._systems.add(tokens)
            return tokens in self._systems

    def fitted(self, tokens: Tokens) -> Tokens:
        """A long persona may leave room for only the start of a conversation, which still saves that much."""
        return tokens[: self._conversation_tokens]

    def wants(self, salt: str, tokens: Tokens) -> bool:
        return (salt, tokens) not in self._conversations

    def has_room(self, tokens: Tokens) -> bool:
        return self.conversation_tokens + len(tokens) <= self._conversation_tokens

    def may_clear(self) -> bool:
        """The newest conversation wins, as older ones have mostly hung up.

        Once one that lost has come back, they would only push each other out, and every one be read twice.
        """
        now_s = self._now_s()
        is_awaited = any(now_s < entry.awaited_until_s for entry in self._conversations.values())
        return not (is_awaited and now_s < self._crowded_until_s)

    def admit(self, salt: str, tokens: Tokens) -> Entry | None:
        with self._lock:
            if not self.has_room(tokens):
                self._losses.append((len(tokens), hash((salt, tokens))))
                return None
            entry = self._conversations[salt, tokens] = Entry(self._now_s() + AWAITED_S)
            return entry

    def claim(self, salt: str, prompt: Tokens) -> tuple[int, Entry] | None:
        """The longest conversation with which the prompt begins, and its length."""
        with self._lock:
            lengths = [len(tokens) for _, tokens in self._conversations if len(tokens) < len(prompt)]
            length = max((each for each in lengths if (salt, prompt[:each]) in self._conversations), default=0)
            if any(lost > length and hash((salt, prompt[:lost])) == mark for lost, mark in self._losses):
                self._crowded_until_s = self._now_s() + AWAITED_S
            if not length:
                return None
            entry = self._conversations[salt, prompt[:length]]
            entry.awaited_until_s = 0
            return length, entry

    def clear(self) -> None:
        with self._lock:
            for key, entry in self._conversations.items():
                if entry.awaited_until_s:
                    self._losses.append((len(key[1]), hash(key)))
            self._conversations.clear()
            self._systems.clear()
