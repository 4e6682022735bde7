"""FFmpeg passes over a destroyed stretch of some formats without a word, and the words in it would just be missing."""

from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

# A frame or two, as a recorded radio stream loses them: too little for a word.
GLITCH_BYTES = 1500
# Timestamps are rounded, and a recorder's clock drifts.
JITTER_S = 0.2


def unbroken(
    packets: Iterable["av.Packet[av.AudioStream]"], container: InputContainer
) -> Iterator["av.Packet[av.AudioStream]"]:
    """Raises `ValueError` at a hole. A recorder that was paused or muted skips time too, but no bytes."""
    kind = container.format.name
    # Between the packets of one track, there would be those of the others.
    is_packed = kind in ("ogg", "matroska,webm") and len(container.streams) == 1
    # A FLAC cannot be paused. In an Ogg file, the jump in time shows a page later than the one in bytes.
    is_suspect = kind == "flac"
    block_at = end_at = end_s = None
    for packet in packets:
        # The packets of a page or a block share its position.
        if is_packed and packet.pos is not None and packet.pos != block_at:
            is_suspect |= end_at is not None and packet.pos - end_at > GLITCH_BYTES
            block_at = end_at = packet.pos
        if end_at is not None:
            end_at += packet.size
        if packet.pts is not None:
            start_s = float(packet.pts * packet.time_base)
            if is_suspect and end_s is not None and start_s - end_s > JITTER_S:
                raise ValueError
            end_s = start_s + float((packet.duration or 0) * packet.time_base)
        yield packet
