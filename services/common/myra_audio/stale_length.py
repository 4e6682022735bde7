"""WAV and its relatives state the length of their sound, and FFmpeg stops there. A recorder that crashed, or a file
that was copied while it grew, has more sound than that."""

import re
import struct
from dataclasses import dataclass

from myra_audio.window import Window

_MOST_CHUNKS = 100
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
# Taggers put these behind any file.
_TAG = re.compile(rb"ID3[\2-\4]\0|APETAGEX")
_ID3V1_BYTES = 128
# RF64 has the length of its sound here, since the chunk's own field is too small.
_RF64_LENGTH_AT = 28


@dataclass(frozen=True)
class _Layout:
    first_chunk_at: int
    name_bytes: int
    length: struct.Struct
    alignment: int
    length_counts_header: bool = False

    @property
    def header_bytes(self) -> int:
        return self.name_bytes + self.length.size

    def chunk(self, file: Window, at: int) -> tuple[bytes, int]:
        """Its name and its end."""
        header = file.at(at, self.header_bytes).ljust(self.header_bytes, b"\0")
        [length] = self.length.unpack(header[self.name_bytes :])
        return header[:4], at + length + (0 if self.length_counts_header else self.header_bytes)

    def aligned(self, at: int) -> int:
        return at + -at % self.alignment


_WAV = _Layout(12, 4, struct.Struct("<I"), 2)
_LAYOUTS = {
    b"RIFF": _WAV,
    b"RF64": _WAV,
    b"FORM": _Layout(12, 4, struct.Struct(">I"), 2),
    b"riff": _Layout(40, 16, struct.Struct("<Q"), 8, length_counts_header=True),
    b"caff": _Layout(8, 4, struct.Struct(">Q"), 1),
}


def with_true_length(file: Window) -> Window:
    """Whatever follows the stated end is sound too, unless it is another chunk or a tag."""
    kind = file.at(0, 4)
    if (layout := _LAYOUTS.get(kind)) is None or (at := _sound_chunk(file, layout)) is None:
        return file
    if kind == b"RF64":
        length_at, length = _RF64_LENGTH_AT, struct.Struct("<Q")
    else:
        length_at, length = at + layout.name_bytes, layout.length
    counted_from = at if layout.length_counts_header else at + layout.header_bytes
    [stated] = length.unpack(file.at(length_at, length.size).ljust(length.size, b"\0"))
    end = counted_from + stated
    # Some writers leave out the byte that would align the next chunk.
    if end > file.size or not any(_is_end_of_sound(file, layout, each) for each in (end, layout.aligned(end))):
        file.corrections[length_at] = _packed(length, file.size - counted_from)
        if kind in (b"FORM", b"riff"):
            # Here FFmpeg also heeds the length of the outermost chunk.
            whole = file.size - (0 if layout.length_counts_header else layout.header_bytes)
            file.corrections[layout.name_bytes] = _packed(layout.length, whole)
    return file


def _packed(length: struct.Struct, value: int) -> bytes:
    return length.pack(min(max(value, 0), 256**length.size - 1))


def _sound_chunk(file: Window, layout: _Layout) -> int | None:
    at = layout.first_chunk_at
    for _ in range(_MOST_CHUNKS):
        name, end = layout.chunk(file, at)
        if name in (b"data", b"SSND"):
            return at
        at = layout.aligned(end)
    return None


def _is_end_of_sound(file: Window, layout: _Layout, at: int) -> bool:
    following = file.at(at, layout.header_bytes)
    if len(following) < layout.header_bytes or _TAG.match(following):
        return True
    if following.startswith(b"TAG") and file.size - at == _ID3V1_BYTES:
        return True
    name, end = layout.chunk(file, at)
    return bool(_CHUNK_NAME.match(name)) and end <= file.size
