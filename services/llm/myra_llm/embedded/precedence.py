"""Which reply goes first, token by token. Called from the event loop and from the workers' threads."""

import re
import threading
from dataclasses import dataclass

from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL

# For each token. A reply that is held back still comes a little faster than it can be spoken.
MAX_PAUSE_S = 0.2
# A reply that gave up its worker has to read its prompt again, so it then keeps the next one for about a sentence.
_STINT_TOKENS = 16
# "Sure." is heard for too short a time to count, and a sentence is known to be over only once the next has begun.
_FIRST_SENTENCE = re.compile(r".{20}([.!?…][^\w\s]*\s+|\n\s*)\S", re.DOTALL)
# A reply with no full stop in it must not keep its precedence for ever.
_LONGEST_OPENING_CHARACTERS = 300


@dataclass(eq=False)
class Place:
    """A reply's standing among the others."""

    priority: int
    # The text so far, until its first sentence is whole.
    opening: str | None = ""
    owed_tokens: int = 0

    @property
    def urgency(self) -> int:
        """Whoever has a sentence to listen to is no longer waiting in silence."""
        return max(self.priority, PRIORITY_NORMAL) if self.opening is None else self.priority

    @property
    def rank(self) -> tuple[int, bool, int]:
        """Lowest first."""
        return self.urgency, self.opening is None, self.priority

    def wrote(self, token_text: str) -> None:
        self.owed_tokens = max(0, self.owed_tokens - 1)
        if self.opening is not None:
            text = self.opening + token_text
            is_over = len(text) > _LONGEST_OPENING_CHARACTERS or _FIRST_SENTENCE.search(text)
            self.opening = None if is_over else text


class Precedence:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._waiting: set[Place] = set()
        self._working: set[Place] = set()
        self._changed = threading.Condition()

    def queue(self, place: Place) -> None:
        with self._changed:
            self._waiting.add(place)
            self._changed.notify_all()

    def begin(self, place: Place) -> bool:
        """False if the reply has left meanwhile."""
        with self._changed:
            if place not in self._waiting:
                return False
            self._waiting.remove(place)
            self._working.add(place)
            return True

    def is_waiting(self, place: Place) -> bool:
        return place in self._waiting

    def leave(self, place: Place) -> bool:
        """True if it was at work."""
        with self._changed:
            was_working = place in self._working
            self._waiting.discard(place)
            self._working.discard(place)
            self._changed.notify_all()
            return was_working

    def go_on(self, place: Place, token_text: str) -> bool:
        """Pauses while a reply that goes first is at work. False if this one has left, or must give up its worker."""
        with self._changed:
            place.wrote(token_text)
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._must_pause(place), MAX_PAUSE_S)
            if place in self._working and self._must_give_way(place):
                self._working.remove(place)
                self._waiting.add(place)
                place.owed_tokens = _STINT_TOKENS
            return place in self._working

    def _must_pause(self, place: Place) -> bool:
        is_outranked = any(other.rank < place.rank for other in self._working)
        return is_outranked and place in self._working and not self._must_give_way(place)

    def _must_give_way(self, place: Place) -> bool:
        ahead = sum(other.rank < place.rank for other in self._waiting)
        return not place.owed_tokens and ahead > self._workers - len(self._working)
