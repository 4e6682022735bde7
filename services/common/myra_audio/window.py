"""A stretch of a file that reads like a file of its own."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

_BLOCK_BYTES = 256 * 1024
_LONGEST_MATCH_BYTES = 64


@dataclass
class Window:
    """It keeps its own position, so several can read one file in turns."""

    file: BinaryIO
    start: int
    size: int
    # Bytes that are read in place of the file's own, by their position in the window.
    corrections: dict[int, bytes] = field(default_factory=dict)
    position: int = 0

    def cut(self, start: int, end: int) -> "Window":
        return Window(self.file, self.start + start, end - start)

    def at(self, position: int, count: int) -> bytes:
        if position >= self.size:
            return b""
        self.file.seek(self.start + position)
        data = self.file.read(min(count, self.size - position))
        for offset, correction in self.corrections.items():
            first, last = max(offset, position), min(offset + len(correction), position + len(data))
            if first < last:
                data = data[: first - position] + correction[first - offset : last - offset] + data[last - position :]
        return data

    def find(self, pattern: re.Pattern[bytes]) -> Iterator[int]:
        for start in range(0, self.size, _BLOCK_BYTES):
            for match in pattern.finditer(self.at(start, _BLOCK_BYTES + _LONGEST_MATCH_BYTES)):
                if match.start() < _BLOCK_BYTES:
                    yield start + match.start()

    def read(self, count: int) -> bytes:
        data = self.at(self.position, count)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + {os.SEEK_CUR: self.position, os.SEEK_END: self.size}.get(whence, 0))
        return self.position

    def tell(self) -> int:
        return self.position
