"""Finding whole words in an answer, however it writes their case, accents and numbers."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from num2words import num2words

# "8:30" and "2.5" are one word each, so that neither passes for 8 or 5.
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
_HOUR_AND_MINUTES = re.compile(r"(?<=\d) ?(?:h|uhr|heures?) ?(?=\d\d\b)")
_ROUND = re.compile(r"(?<=\d)[.,:]00(?!\d)")


def words_of(text: str) -> tuple[str, ...]:
    plain = "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    return tuple(_WORD.findall(_ROUND.sub("", _HOUR_AND_MINUTES.sub(":", plain))))


def spellings(variants: Iterable[str], language: str) -> set[tuple[str, ...]]:
    written = list(variants)
    return set(map(words_of, written + [num2words(int(each), lang=language) for each in written if each.isdecimal()]))


def mentions(words: Sequence[str], variants: Iterable[str], language: str) -> bool:
    """A number that is only part of another, as "four" is of "twenty-four", is not mentioned."""
    numbers = _number_words(language)

    def is_at(start: int, phrase: tuple[str, ...]) -> bool:
        end = start + len(phrase)
        neighbours = [*words[max(0, start - 1) : start], *words[end : end + 1]]
        return tuple(words[start:end]) == phrase and not (phrase[0] in numbers and numbers.intersection(neighbours))

    return any(is_at(start, phrase) for phrase in spellings(variants, language) for start in range(len(words)))


def runs(words: Sequence[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}


@functools.cache
def _number_words(language: str) -> frozenset[str]:
    names = " ".join(num2words(number, lang=language) for number in (*range(2, 101), 200, 10**3, 10**6))
    # These are far more often an article or a conjunction.
    return frozenset(words_of(names)) - {"one", "un", "eine", "et"}
