"""Finding literal text in any case. What `lower` and ILIKE make of "Ü" depends on the database and on its locale."""

import functools
from collections import defaultdict

# No letter beyond has a case.
_LAST_CASED = 0x1E943


def pattern_for(text: str) -> str:
    """A regular expression that Python and PostgreSQL read alike. It lists each character's spellings by number."""
    return "".join(
        "[" + "".join(f"\\U{ord(each):08x}" for each in _spellings().get(character.casefold(), character)) + "]"
        for character in text
    )


@functools.cache
def _spellings() -> dict[str, list[str]]:
    found = defaultdict(list)
    for character in map(chr, range(_LAST_CASED + 1)):
        if character.lower() != character.upper():
            found[character.casefold()].append(character)
    return found
