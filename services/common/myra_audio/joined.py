"""Recordings that were strung together in one file. FFmpeg would stop after the first, or decode the next one's header
and cover picture as sound."""

import re
from collections.abc import Iterable, Iterator

from myra_audio.errors import UnreadableAudio
from myra_audio.window import Window

# Each is too long to turn up in sound by chance.
_BEGINNINGS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFF....(?:WAVE|AVI )",
        rb"FORM....AIF[FC]",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"OggS\0\x02\0{8}",
        rb"\x1a\x45\xdf\xa3.{1,40}\x42\x82.{1,8}(?:webm|matroska)",
        rb"#!AMR(?:-WB)?\n",
        rb"FLV\x01[\4\5]\0\0\0\x09\0{4}",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9\0\xaa\0\x62\xce\x6c",
    )
]
_ID3_TAG = rb"ID3[\2-\4]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}(?:[A-Z][A-Z\d]{2}|\0{3})"
_MP3_TAG = re.compile(_ID3_TAG + rb"|APETAGEX..\0\0", re.DOTALL)
_MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_HEAD_BYTES = 64
# Less than this between two beginnings is a tag of the oldest kind, or the header of another track of an Ogg file.
_LEAST_BYTES = 256
# Each takes time to open, however short it is.
_MOST_PARTS = 20_000
_MOST_TAGS_IN_A_ROW = 4
_APE_HEADER_BYTES = 32
_APE_IS_HEADER = 0x20


def parts_of(file: Window) -> Iterator[tuple[Window, str | None]]:
    """Each recording, and its format where FFmpeg should not guess it from a short part."""
    head = file.at(0, _HEAD_BYTES)
    if beginning := next((each for each in _BEGINNINGS if each.match(head)), None):
        yield from ((part, None) for part in _from_each(file, file.find(beginning)))
    elif head[4:8] == b"ftyp":
        yield from ((part, None) for part in _from_each(file, _mp4_beginnings(file)))
    elif _is_mp3(file):
        yield from ((part, "mp3") for part in _between_tags(file))
    else:
        yield file, None


def _from_each(file: Window, beginnings: Iterable[int]) -> Iterator[Window]:
    start = previous = 0
    for at in _bounded(beginnings):
        if at - previous > _LEAST_BYTES:
            yield file.cut(start, at)
            start = at
        previous = at
    yield file.cut(start, file.size)


def _mp4_beginnings(file: Window) -> Iterator[int]:
    """Only among the outermost boxes, since a picture inside may begin in the same way."""
    at = 0
    for _ in range(_MOST_PARTS):
        header = file.at(at, 16)
        size = int.from_bytes(header[8:] if header.startswith(b"\0\0\0\1") else header[:4])
        if size < 8:
            return
        if header[4:8] == b"ftyp":
            yield at
        at += size


def _is_mp3(file: Window) -> bool:
    at = 0
    for _ in range(_MOST_TAGS_IN_A_ROW):
        at = _after_tag(file, at)
    return bool(_MP3_FRAME.match(file.at(at, 2)))


def _between_tags(file: Window) -> Iterator[Window]:
    start = 0
    for at in _bounded(file.find(_MP3_TAG)):
        if at - start > _LEAST_BYTES:
            yield file.cut(start, at)
        if at >= start:
            start = _after_tag(file, at)
    if file.size - start > _LEAST_BYTES:
        yield file.cut(start, file.size)


def _after_tag(file: Window, at: int) -> int:
    header = file.at(at, _APE_HEADER_BYTES).ljust(_APE_HEADER_BYTES, b"\0")
    if not _MP3_TAG.match(header):
        return at
    if header.startswith(b"ID3"):
        return at + 10 + sum(seven_bits << 7 * place for place, seven_bits in enumerate(reversed(header[6:10])))
    return at + _APE_HEADER_BYTES + (int.from_bytes(header[12:16], "little") if header[23] & _APE_IS_HEADER else 0)


def _bounded(positions: Iterable[int]) -> Iterator[int]:
    for count, position in enumerate(positions):
        if count == _MOST_PARTS:
            raise UnreadableAudio(f"is made of more than {_MOST_PARTS} files. Save it again as one")
        yield position
