"""Plays the answers to a recording, where this machine can."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import myra_client as myra
from myra_cli import extras
from myra_service.errors import SetupError

if TYPE_CHECKING:
    from myra_cli.sound_card import Device


class Loudspeaker:
    def __init__(self, device: "Device") -> None:
        self._device = device
        self._resamplers: dict[int, myra.Resampler] = {}
        self._unplayed = bytearray()
        self._has_all = False

    def add(self, chunk: myra.Audio) -> None:
        rate = chunk.sample_rate or myra.SAMPLE_RATE
        if rate not in self._resamplers:
            self._resamplers[rate] = myra.Resampler(rate, self._device.rate)
        self._unplayed += self._resamplers[rate](chunk.data)

    def finish(self) -> None:
        # Closing a device drops what it still holds.
        self._unplayed += bytes(2 * round(self._device.latency_s * self._device.rate))
        self._has_all = True

    async def play(self) -> None:
        """Returns once all has been played, after `finish`. It fills the waits with silence, so the device never runs
        dry."""
        size = 2 * self._device.frame_samples
        await self._device.start()
        while self._unplayed or not self._has_all:
            pcm = bytes(self._unplayed[:size])
            del self._unplayed[:size]
            await self._device.write(pcm.ljust(size, b"\0"))


@contextlib.contextmanager
def open_loudspeaker(name: str | None) -> Iterator[Loudspeaker | None]:
    """None if there is no way to play. A device that was named must work."""
    with contextlib.ExitStack() as stack:
        try:
            extras.require("mic")
            from myra_cli.sound_card import open_device

            loudspeaker = Loudspeaker(stack.enter_context(open_device("output", name)))
        except SetupError:
            if name:
                raise
            loudspeaker = None
        yield loudspeaker
