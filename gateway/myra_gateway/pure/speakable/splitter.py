"""Joins the stages, and decides which sentences are said at all."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from myra_gateway.pure.speakable.boundaries import Clauses, SentenceCutter, Span, cut_point
from myra_gateway.pure.speakable.markup import MarkupReader
from myra_gateway.pure.speakable.prose import ITEM
from myra_gateway.pure.speakable.wording import say

# Keeps a clip far below the size of a frame, however many numbers its sentence holds.
_MAX_SPOKEN_CHARS = 1000

_FOOTER = re.compile(
    r"\(?(?:(?:sources|quellen(?:angaben?|verzeichnis)?|r[eé]f[eé]rences|referenzen|citations|bibliograph(?:y|ie))"
    r"(?: used| utilisées)?(?: ?:.*)?|(?:source|quelle) ?:?)",
    re.IGNORECASE,
)
# One such line may as well be a field in the middle of an answer, so it does not silence the rest.
_ONE_SOURCE = re.compile(r"\(?(?:source|quelle) ?:.+", re.IGNORECASE)
_EMPTIED_BRACKETS = re.compile(r"\([ ,;]*\)|\" ?\"|<>|(?<= )#+$")
_GAP_BEFORE_MARK = re.compile(r" (?=[.,)](?!\w|\.))")
_GAP_BEFORE_TALL_MARK = re.compile(r" (?=[!?;:](?: |$))")
_STRANDED_MARKS = re.compile(r"^[,;: ]+|^\.(?: |$)|[,:](?=[.!?](?: |$))|,(?=,)")


@dataclass(frozen=True)
class Sentence:
    """`text` is for captions, `spoken` for the synthesiser."""

    text: str
    spoken: str
    # For each word of `text`, the index just past it in all the text fed.
    word_ends: tuple[int, ...]

    @property
    def end_offset(self) -> int:
        return self.word_ends[-1]


class Splitter:
    def __init__(self, language: str, *, clauses: Clauses = Clauses.NEVER, keeps_sources: bool = False) -> None:
        self._keeps_sources = keeps_sources
        self._language = language
        self._markup = MarkupReader()
        self._cutter = SentenceCutter(language, clauses=clauses)
        self._in_footer = False

    def feed(self, delta: str) -> list[Sentence]:
        if self._in_footer:
            return []
        return self._sentences(self._cutter.feed(*self._markup.feed(delta), ended=False))

    def finish(self) -> list[Sentence]:
        if self._in_footer:
            return []
        return self._sentences(self._cutter.feed(*self._markup.finish(), ended=True))

    def _sentences(self, spans: list[Span]) -> list[Sentence]:
        sentences: list[Sentence] = []
        for span in spans:
            if not self._keeps_sources and _FOOTER.fullmatch(span.text.strip()):
                self._in_footer = True
                break
            if self._keeps_sources or not _ONE_SOURCE.fullmatch(span.text):
                sentences += self._worded(span)
        return sentences

    def _worded(self, span: Span) -> Iterator[Sentence]:
        tidy = self._tidy(span.text)
        text = unicodedata.normalize("NFC", tidy)
        spoken = say(text, self._language)
        if len(spoken) >= _MAX_SPOKEN_CHARS:
            cut = cut_point(span.text[: len(span.text) // 2])
            yield from self._worded(span.part(0, cut))
            yield from self._worded(span.part(cut, len(span.text)))
        elif any(map(str.isalnum, spoken)):
            yield Sentence(text, spoken + "," * span.is_open, _word_ends(tidy, span))

    def _tidy(self, text: str) -> str:
        """Closes the gaps that markup has left. It only takes characters out."""
        text = " ".join(_EMPTIED_BRACKETS.sub("", text.replace(ITEM, "")).split())
        text = _GAP_BEFORE_MARK.sub("", text)
        if self._language != "fr":
            text = _GAP_BEFORE_TALL_MARK.sub("", text)
        return " ".join(_STRANDED_MARKS.sub("", text).split())


def _word_ends(tidy: str, span: Span) -> tuple[int, ...]:
    ends, place = [], 0
    for word in tidy.split()[:-1]:
        for char in word:
            place = span.text.index(char, place) + 1
        ends.append(span.offsets[place])
    return (*ends, span.offsets[len(span.text.rstrip())])
