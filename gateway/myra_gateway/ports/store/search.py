"""Finding literal text in any case. What `lower` and ILIKE make of "Ü" depends on the database and on its locale."""

import functools
from collections import defaultdict

# No letter beyond has a case.
_LAST_CASED = 0x1E943


def spellings(text: str) -> list[str]:
    """For each character, all that may stand in its place: "ü1" gives "Üü" and "1"."""
    return [_cases().get(character.casefold(), character) for character in text]


@functools.cache
def _cases() -> dict[str, str]:
    found: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_LAST_CASED + 1)):
        if character.lower() != character.upper():
            found[character.casefold()] += character
    return found
