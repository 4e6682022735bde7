"""A sentence's chunks to one gapless MP3, off the event loop, each chunk while the next is being synthesised."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from myra_gateway.ports.audio.encoding import MP3, GrowingFile

# LAME's quick mode takes half the time, and at this bit rate speech is as close to the original. A held file has the
# header from which a decoder leaves out the encoder's delay and padding.
_CLIP = replace(MP3, bit_rate=48_000, options=(("compression_level", "7"), ("id3v2_version", "0")))
# Not the loop's own threads, where first audio would queue behind the decoding of uploads.
_THREADS = ThreadPoolExecutor(4, "mp3")


class Mp3Clip:
    def __init__(self) -> None:
        self._file: GrowingFile | None = None

    async def add(self, pcm: bytes, sample_rate: int) -> None:
        await asyncio.wrap_future(_THREADS.submit(self._add, pcm, sample_rate))

    async def finish(self) -> bytes:
        return await asyncio.wrap_future(_THREADS.submit(self._file.finish)) if self._file else b""

    def _add(self, pcm: bytes, sample_rate: int) -> None:
        self._file = self._file or GrowingFile(sample_rate, _CLIP, is_held=True)
        self._file.add(pcm)
