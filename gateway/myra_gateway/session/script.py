"""An answer's text as it is written, and the sentences in it that wait to be spoken."""

import asyncio
from dataclasses import replace

from myra_gateway.pure.speakable import Sentence, Splitter
from myra_gateway.pure.speakable.verbatim import Verbatim


class Script:
    def __init__(self, language: str, limit_bytes: int, *, clause_first: bool, is_spoken: bool = True) -> None:
        self._language = language
        self._is_spoken = is_spoken
        self._splitter = self._new_splitter(clause_first=clause_first)
        self._pieces: list[str] = []
        # Where the splitter's text begins in the whole.
        self._offset = 0
        self._room_bytes = limit_bytes
        # Bounded by `limit_bytes`. None ends it.
        self._sentences: asyncio.Queue[Sentence | None] = asyncio.Queue()

    @property
    def is_too_long(self) -> bool:
        return self._room_bytes < 0

    def text(self, end_offset: int | None = None) -> str:
        return "".join(self._pieces)[:end_offset].strip()

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        if not self.is_too_long:
            self._queue(self._splitter.feed(piece))

    def flush(self) -> None:
        """The text so far is whole, though more may follow."""
        self._queue(self._splitter.finish())
        self._splitter, self._offset = self._new_splitter(), sum(map(len, self._pieces))

    def close(self) -> None:
        self._sentences.put_nowait(None)

    async def next_sentence(self) -> Sentence | None:
        return await self._sentences.get()

    def _new_splitter(self, *, clause_first: bool = False) -> Splitter | Verbatim:
        return Splitter(self._language, clause_first=clause_first) if self._is_spoken else Verbatim()

    def _queue(self, sentences: list[Sentence]) -> None:
        for sentence in sentences:
            self._room_bytes -= len(sentence.text.encode())
            if not self.is_too_long:
                self._sentences.put_nowait(replace(sentence, end_offset=self._offset + sentence.end_offset))
