"""A microphone or a loudspeaker, at the device's own rate."""

import asyncio
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from myra_service.errors import SetupError

try:
    import sounddevice
except OSError:
    raise SetupError("The sound card needs PortAudio. Install it, on Debian or Ubuntu as libportaudio2.") from None
except Exception as error:
    # As where no sound server runs. The error's class is in the module that failed to load.
    raise SetupError(f"PortAudio did not start: {error}. Check the machine's sound settings.") from None

_FRAMES_PER_S = 50
# Enough to play through a busy moment, and little enough for a pause to feel immediate.
_BUFFER_S = 0.1

Direction = Literal["input", "output"]


class Device:
    def __init__(self, direction: Direction, stream: Any, thread: ThreadPoolExecutor) -> None:
        self._direction = direction
        self._stream = stream
        self._thread = thread
        self.rate = round(stream.samplerate)
        self.frame_samples = self.rate // _FRAMES_PER_S
        self.latency_s: float = stream.latency

    async def start(self) -> None:
        await self._call(self._stream.start)

    async def read(self) -> bytes:
        pcm, _ = await self._call(self._stream.read, self.frame_samples)
        return bytes(pcm)

    async def write(self, pcm: bytes) -> None:
        """Returns once the device has room for it, which sets the pace."""
        await self._call(self._stream.write, pcm)

    async def _call(self, method: Any, *arguments: object) -> Any:
        try:
            return await asyncio.wrap_future(self._thread.submit(method, *arguments))
        except sounddevice.PortAudioError as error:
            raise SetupError(f"The {self._direction} device failed: {error.args[0]}. Is it still plugged in?") from None


@contextlib.contextmanager
def open_device(direction: Direction, name: str | None) -> Iterator[Device]:
    device = int(name) if name and name.isdecimal() else name
    kind = sounddevice.RawInputStream if direction == "input" else sounddevice.RawOutputStream
    try:
        stream = kind(device=device, channels=1, dtype="int16", latency=_BUFFER_S)
    except (sounddevice.PortAudioError, ValueError) as error:
        known = [f"{d['index']} ({d['name']})" for d in sounddevice.query_devices() if d[f"max_{direction}_channels"]]
        if not known:
            raise SetupError(f"This machine has no audio {direction} device. Plug one in, or give a file.") from None
        cause = str(error.args[0]).splitlines()[0].rstrip(":.")
        raise SetupError(
            f"Cannot open the {direction} device: {cause}. Give --{direction}-device one of {', '.join(known)}."
        ) from None
    # The thread ends first: closing a stream under a read or a write would crash PortAudio.
    with contextlib.closing(stream), ThreadPoolExecutor(1) as thread:
        yield Device(direction, stream, thread)
