"""A phone saves a pause as frames of comfort noise, or of no data. FFmpeg's decoders refuse both."""

from collections.abc import Iterator

import av

# For each decoder: its sample rate, and the bytes of a frame of each type of speech.
DECODERS = {
    "amrnb": (8000, (13, 14, 16, 18, 20, 21, 27, 32)),
    "amrwb": (16000, (18, 24, 33, 37, 41, 47, 51, 59, 61)),
}
# Its type is the one after those of speech. Any later type is a frame of one byte.
_COMFORT_NOISE_BYTES = 6
_FRAMES_PER_S = 50


def decode(decoder: av.AudioCodecContext, packet: bytes) -> Iterator[av.AudioFrame]:
    """A packet of a 3GP file may hold several frames."""
    rate, speech_bytes = DECODERS[decoder.name]
    at = 0
    while at < len(packet):
        kind = packet[at] >> 3 & 15
        if kind < len(speech_bytes):
            size = speech_bytes[kind]
            yield from decoder.decode(av.Packet(packet[at : at + size]))
        else:
            size = _COMFORT_NOISE_BYTES if kind == len(speech_bytes) else 1
            pause = av.AudioFrame("fltp", "mono", rate // _FRAMES_PER_S)
            pause.planes[0].update(bytes(pause.planes[0].buffer_size))
            pause.sample_rate = rate
            yield pause
        at += size
