"""An open voice or dictation socket."""

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from myra_client.audio import SAMPLE_RATE
from myra_client.errors import SessionClosed
from myra_client.events import EVENTS, Event, Ready


class VoiceSession:
    """Send audio from one task while another iterates over the events.

    Iteration ends after `stop`, and raises `SessionClosed` on any other end. Sending on a closed socket does nothing,
    so the reason arrives in one place. Keep sending, silence if nothing else, or the session times out.
    """

    ready: Ready

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    async def send_audio(self, pcm: bytes) -> None:
        """16 kHz mono PCM, signed 16-bit little-endian, of any whole number of samples."""
        step = self.ready.limits["max_frame_bytes"]
        for start in range(0, len(pcm), step):
            await self._send(pcm[start : start + step])

    async def stop(self) -> None:
        """The gateway stores the last words, stops any answer, and closes."""
        await self._send(json.dumps({"type": "stop"}))

    async def __aiter__(self) -> AsyncIterator[Event]:
        while frame := await self._receive():
            if kind := EVENTS.get(frame["type"]):  # A newer gateway may send more kinds.
                yield kind.model_validate(frame)

    async def _start(self, **more: str) -> None:
        start = {"type": "start", "encoding": "pcm_s16le", "sample_rate": SAMPLE_RATE, "channels": 1}
        await self._send(json.dumps(start | more))
        self.ready = Ready.model_validate(await self._receive())

    async def _send(self, frame: str | bytes) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._socket.send(frame)

    async def _receive(self) -> dict[str, Any] | None:
        error: dict[str, str] = {}
        try:
            frame: dict[str, Any] = json.loads(await self._socket.recv())
            if frame["type"] == "audio":
                frame["data"] = await self._socket.recv()
            while frame["type"] == "error":
                error = frame
                await self._socket.recv()
            return frame
        except ConnectionClosed as closed:
            close_code = closed.rcvd.code if closed.rcvd else CloseCode.ABNORMAL_CLOSURE.value
        if close_code == CloseCode.NORMAL_CLOSURE:
            return None
        raise SessionClosed(close_code, error.get("code"), error.get("message", "The connection was lost."))
