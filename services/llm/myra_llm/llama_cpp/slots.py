"""llama.cpp's cache, of which each slot holds one conversation.

llama.cpp reuses whatever a prompt has in common with its slot's last one, and knows no tenants. So each request names
its slot, and a slot is overwritten with a public prompt before it passes from one salt to another.
"""

import asyncio
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from myra_llm.llama_cpp.prompt import Prompt


@dataclass(eq=False)
class Slot:
    id: int
    # What it holds, or will once the work that has been given to it is done.
    prompt: Prompt | None = None
    # Whose words llama.cpp has in it now. None if they are public.
    owner: str | None = None
    # It was read ahead, and the question has not come yet.
    is_awaited: bool = False
    is_taken: bool = False
    used_s: float = 0
    # Held until llama.cpp has been told to stop, which may be a little after the slot has been given to the next.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


def best_slot(slots: Sequence[Slot], prompt: Prompt, *, is_hint: bool) -> Slot:
    """The free slot whose content saves the most, or else the one that has been unused for longest."""
    free = [slot for slot in slots if not slot.is_taken]
    # Callers who have said nothing yet all send the same hint, and each needs a slot.
    is_new_caller = is_hint and all(message["role"] != "assistant" for message in prompt.messages)
    gains = {slot: _gain(slot.prompt, prompt) for slot in free if not (is_new_caller and slot.is_awaited)}
    if useful := [slot for slot, gain in gains.items() if gain >= 0]:
        return max(useful, key=lambda slot: (gains[slot], slot.is_awaited, -slot.used_s))
    return min(free, key=lambda slot: slot.used_s)


def _gain(held: Prompt | None, wanted: Prompt) -> int:
    """The characters that need not be read again, less those that the slot's conversation would lose."""
    if held is None or not (held.is_public or held.salt == wanted.salt) or held.tools != wanted.tools:
        return -1
    pairs = zip(held.messages, wanted.messages, strict=False)
    common = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
    if not common:
        return -1
    # Any slot soon has a shared system message. The last message is often a draft, which the next one replaces.
    kept, lost = held.messages[held.shares_system : common], held.messages[common:-1]
    return len(json.dumps([kept, held.tools])) - len(json.dumps([lost, []]))
