"""FFmpeg passes over a destroyed stretch of some formats without a word, and the words in it would just be missing.

A hole shows as bytes that belong to no packet. Most formats may have such bytes for other reasons, so there the sound
must also jump in time. A recorder that was paused or muted skips time too, but no bytes.
"""

import contextlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from myra_audio.window import Window

# A frame or two, as a recorded radio stream loses them: too little for a word.
GLITCH_BYTES = 1500
# Timestamps are rounded, and a recorder's clock drifts.
JITTER_S = 0.2

# AAC and AVI have no timestamps of their own. Each pattern begins what may rightly stand between two packets.
_AAC_FILLER = re.compile(rb"ID3[\2-\4]\0|APETAGEX")
_AVI_FILLER = re.compile(rb"JUN[KQ]|LIST|idx1|ix\d\d|\d\d(?:ix|d[bc]|wb)")
_INTERLEAVED = ("ogg", "matroska,webm", "flv", "asf")
_HEAD_BYTES = 16
# A WMA or WMV file fills up each of its blocks.
_ASF_PADDING_BYTES = 8192
# A broadcast's packets have one size, and each begins with a "G". Camcorders and tuners add bytes to each.
_BROADCAST_PACKETS = re.compile(rb"(?:G.{187}){3,}|(?:G.{191}){3,}|(?:G.{203}){3,}", re.DOTALL)
# From the last packet before a jump, which is where a hole begins.
_SEARCHED_BYTES = 4 * 1024 * 1024

Packet: TypeAlias = "av.Packet[Any]"
Packets = Iterable[Packet]


def demuxed(container: InputContainer, *indexes: int) -> Packets:
    """PyAV fails after the last packet if a stream has turned up on the way, as it may in a broadcast or an FLV."""
    with contextlib.suppress(IndexError):
        yield from container.demux(*(container.streams[index] for index in indexes))


def needs_all_streams(container: InputContainer) -> bool:
    """Between the packets of one track are those of the others, which are no hole."""
    return container.format.name in (*_INTERLEAVED, "avi")


def unbroken(container: InputContainer, index: int, file: Window) -> Packets:
    """The packets of one track. Raises `ValueError` at a hole."""
    kind = container.format.name
    if kind == "aac":
        packets = _without_stray_bytes(_found_in_file(demuxed(container), file), file, _AAC_FILLER)
    elif kind == "avi":
        packets = _without_stray_bytes(_with_skipped_bytes(container), file, _AVI_FILLER)
    elif kind in _INTERLEAVED:
        packets = _without_lost_stretch(container, index)
    elif kind == "mpegts":
        packets = _without_lost_sync(_past_lost_sync(container, index, file), file)
    elif kind == "flac":
        packets = _without_jump(demuxed(container, index))
    else:
        packets = demuxed(container, index)
    return (packet for packet in packets if packet.stream.index == index)


class _Clock:
    def __init__(self) -> None:
        self._end_s = math.inf
        self.last_jump_s = (0.0, 0.0)

    def jumps_at(self, packet: Packet) -> bool:
        if packet.pts is None:
            return False
        start_s, end_s = float(packet.pts * packet.time_base), self._end_s
        self._end_s = start_s + float((packet.duration or 0) * packet.time_base)
        if jumps := start_s - end_s > JITTER_S:
            self.last_jump_s = (end_s, start_s)
        return jumps

    def ran_through(self, start_s: float, end_s: float) -> bool:
        jumped_too = max(start_s, self.last_jump_s[0]) < min(end_s, self.last_jump_s[1])
        return self._end_s > (start_s + end_s) / 2 and not jumped_too


def _with_skipped_bytes(container: InputContainer) -> Iterator[tuple[Packet, range]]:
    """Each packet of every stream, and the bytes before it that were part of none."""
    # The packets of a page or a block share its position. Each stream has its latest, and where that ends.
    blocks: dict[int, tuple[int, int]] = {}
    shared_at = shared_end = reached = 0
    for packet in demuxed(container):
        index, skipped = packet.stream.index, range(0)
        block_at, end_at = blocks.get(index, (0, 0))
        if packet.pos is not None and packet.pos != block_at:
            # An AVI may have each stream in one piece, far from the other.
            if index in blocks or (blocks and container.format.name != "avi"):
                skipped = range(reached, packet.pos)
            block_at = end_at = packet.pos
        if block_at != shared_at:
            shared_at, shared_end = block_at, block_at
        shared_end += packet.size
        blocks[index] = (block_at, end_at + packet.size)
        reached = max(reached, shared_end, end_at + packet.size)
        yield packet, skipped


def _without_jump(packets: Packets) -> Packets:
    """A FLAC cannot be paused."""
    clock = _Clock()
    for packet in packets:
        if clock.jumps_at(packet):
            raise ValueError
        yield packet


def _found_in_file(packets: Packets, file: Window) -> Iterator[tuple[Packet, range]]:
    """As `_with_skipped_bytes`, for a bare stream, whose positions are FFmpeg's own count."""
    at = 0
    for packet in packets:
        head, rest = bytes(packet)[:_HEAD_BYTES], file.cut(at, file.size)
        skipped = rest.at(0, GLITCH_BYTES).find(head)
        if skipped < 0:
            skipped = next(rest.find(re.compile(re.escape(head))), max(rest.size, 0))
        is_inside = 0 < at < file.size - skipped
        yield packet, range(at, at + skipped * is_inside)
        at += skipped + packet.size


def _without_stray_bytes(packets: Iterable[tuple[Packet, range]], file: Window, filler: re.Pattern[bytes]) -> Packets:
    for packet, skipped in packets:
        if len(skipped) > GLITCH_BYTES:
            # The last bytes may be the header of this packet.
            between = file.cut(skipped.start, skipped.stop - _HEAD_BYTES)
            if next(between.find(filler), None) is None:
                raise ValueError
        yield packet


def _without_lost_stretch(container: InputContainer, index: int) -> Packets:
    """Bytes and time are both skipped. The jump in time shows a page later in Ogg, and a block earlier in WMA."""
    pictures = [each.index for each in container.streams.video if Disposition.attached_pic not in each.disposition]
    sound, picture, is_suspect = _Clock(), _Clock(), False
    most_bytes = _ASF_PADDING_BYTES if container.format.name == "asf" else GLITCH_BYTES
    blocks = (list(block) for _, block in itertools.groupby(_with_skipped_bytes(container), lambda each: each[0].pos))
    for block, following in itertools.pairwise(itertools.chain(blocks, [[]])):
        is_suspect |= any(len(skipped) > most_bytes for _, skipped in (*block, *following))
        for packet, _ in block:
            if packet.stream.index in pictures[:1]:
                picture.jumps_at(packet)
            elif packet.stream.index == index and sound.jumps_at(packet) and is_suspect:
                # Where the picture went on, the sound was only muted.
                was_muted = pictures and picture.ran_through(*sound.last_jump_s)
                if not was_muted:
                    raise ValueError
            yield packet


def _past_lost_sync(container: InputContainer, index: int, file: Window) -> Packets:
    """FFmpeg asks to be called again after bytes that are no packet, such as the zeros that fill a tuner's file."""
    for _ in range(file.size // GLITCH_BYTES + 1):
        with contextlib.suppress(BlockingIOError):
            yield from demuxed(container, index)
            return
    raise ValueError


def _without_lost_sync(packets: Packets, file: Window) -> Packets:
    """A broadcast that was cut or joined jumps in time as well, but has whole packets on both sides."""
    clock, previous_at = _Clock(), 0
    for packet in packets:
        if clock.jumps_at(packet) and packet.pos is not None:
            between = file.at(previous_at, min(max(packet.pos - previous_at, 0), _SEARCHED_BYTES))
            if len(_BROADCAST_PACKETS.sub(b"", between)) > GLITCH_BYTES:
                raise ValueError
        previous_at = packet.pos or previous_at
        yield packet
