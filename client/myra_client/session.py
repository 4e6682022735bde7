"""An open voice or dictation socket."""

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any, Literal

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.typing import Subprotocol

from myra_client.audio import SAMPLE_RATE
from myra_client.errors import MyraError, SessionClosed
from myra_client.events import EVENTS, Event, Ready

DUPLEX = Subprotocol("myra.duplex.v1")


class VoiceSession:
    """Send audio from one task while another iterates over the events.

    Iteration ends after `stop`, and raises `SessionClosed` on any other end. Sending on a closed socket does nothing,
    so the reason arrives in one place. Keep sending, silence if nothing else, or the session times out.
    """

    ready: Ready

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self.is_duplex = socket.subprotocol == DUPLEX

    async def send_audio(self, pcm: bytes) -> None:
        """16 kHz mono PCM, signed 16-bit little-endian, of any whole number of samples."""
        step = self.ready.limits["max_frame_bytes"]
        for start in range(0, len(pcm), step):
            await self._send(pcm[start : start + step])

    async def stop(self) -> None:
        """The gateway stores the last words, stops any answer, and closes."""
        await self._send(json.dumps({"type": "stop"}))

    async def report(self, answer_id: str, seq: int, state: Literal["started", "finished"]) -> None:
        """Tells a duplex gateway how far a clip has been played. `Playback` does this for you."""
        await self._send_duplex(type="playback", answer_id=answer_id, seq=seq, state=state)

    async def cancel(self) -> None:
        """Ends the answer that is being heard, as speaking over it would. Duplex only."""
        await self._send_duplex(type="cancel")

    async def __aiter__(self) -> AsyncIterator[Event]:
        while frame := await self._receive():
            if kind := EVENTS.get(frame["type"]):  # A newer gateway may send more kinds.
                yield kind.model_validate(frame)

    async def _start(self, **more: str) -> None:
        start = {"type": "start", "encoding": "pcm_s16le", "sample_rate": SAMPLE_RATE, "channels": 1}
        await self._send(json.dumps(start | more))
        self.ready = Ready.model_validate(await self._receive())

    async def _send_duplex(self, **frame: object) -> None:
        if not self.is_duplex:  # The gateway would close the socket.
            raise MyraError(f"A {frame['type']} frame needs a session that was opened with duplex=True.")
        await self._send(json.dumps(frame))

    async def _send(self, frame: str | bytes) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._socket.send(frame)

    async def _receive(self) -> dict[str, Any] | None:
        error: dict[str, str] = {}
        try:
            while isinstance(text := await self._socket.recv(), bytes):
                pass  # It belongs to a kind of frame that is not known here.
            frame: dict[str, Any] = json.loads(text)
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
