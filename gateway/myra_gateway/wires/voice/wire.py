"""Reads and writes the protocol's frames on one socket."""

import asyncio
import contextlib
import itertools
from uuid import UUID

from fastapi import WebSocket, WebSocketDisconnect
from starlette.types import Message
from starlette.websockets import WebSocketState

from myra_gateway.pure.codes import Close, SessionError
from myra_gateway.pure.dialogue import Policy, inputs
from myra_gateway.pure.dialogue.effects import InDuplex
from myra_gateway.pure.limits import SAMPLE_BYTES
from myra_gateway.session import Session
from myra_gateway.session.outbox import Clip, Event
from myra_gateway.wires.http.socket import MALFORMED
from myra_gateway.wires.voice.client_frames import Cancel, DictationStart, Playback, Start, Stop, parse, parse_duplex
from myra_gateway.wires.voice.gateway_frames import Error, frame_of

# Frames that are already buffered are received without ever yielding, so a flood would starve the other sessions.
_FRAMES_BETWEEN_YIELDS = 32


class VoiceWire:
    def __init__(self, socket: WebSocket, policy: Policy) -> None:
        self._socket = socket
        self._policy = policy
        self._limits = policy.limits

    async def listen(self, session: Session) -> None:
        try:
            async with asyncio.timeout(self._limits.start_s):
                first = await self._receive()
        except TimeoutError:
            raise SessionError(Close.IDLE_TIMEOUT) from None
        if isinstance(first, bytes):
            raise SessionError(Close.INVALID_MESSAGE)
        start = parse(first, Start if self._policy.converses else DictationStart)
        await session.open(UUID(start.conversation_id) if isinstance(start, Start) else None)
        for count in itertools.count(1):
            frame = await self._receive()
            if isinstance(frame, str):
                match parse_duplex(frame) if self._policy.barge_in else parse(frame, Stop):
                    case Playback(answer_id=answer_id, seq=seq, state=state):
                        session.tell(inputs.Playback(UUID(answer_id), seq, finished=state == "finished"))
                    case Cancel():
                        session.tell(inputs.Cancel())
                    case Stop():
                        return
            elif not frame or len(frame) % SAMPLE_BYTES:
                raise SessionError(Close.BAD_FRAME)
            else:
                session.hear(frame)
            if count % _FRAMES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)

    async def send(self, event: Event) -> None:
        if isinstance(event, InDuplex) and not self._policy.barge_in:
            return
        if frame := frame_of(event, self._limits):
            await self._send({"type": "websocket.send", "text": frame.model_dump_json()})
        if isinstance(event, Clip):
            await self._send({"type": "websocket.send", "bytes": event.audio})

    async def close(self, close: Close) -> None:
        if close.is_error:
            error = Error(code=close.code, message=close.message)
            await self._send({"type": "websocket.send", "text": error.model_dump_json()})
        if close is not Close.HUNG_UP:
            await self._send({"type": "websocket.close", "code": close.number, "reason": close.code})

    async def _receive(self) -> str | bytes:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise SessionError(Close.HUNG_UP)
        frame: str | bytes = message["text"] if "text" in message else message["bytes"]
        # The size comes first, because browsers fragment large messages by themselves.
        if isinstance(frame, bytes) and len(frame) > self._limits.frame_bytes:
            raise SessionError(Close.FRAME_TOO_LARGE)
        if message.get(MALFORMED) or (isinstance(frame, str) and len(frame.encode()) > self._limits.text_frame_bytes):
            raise SessionError(Close.INVALID_MESSAGE)
        return frame

    async def _send(self, message: Message) -> None:
        """A hang-up is left for `listen` to find, behind the audio that is still to be read."""
        if self._socket.application_state is WebSocketState.CONNECTED:
            # uvicorn raises RuntimeError once it has closed the socket over a framing fault.
            with contextlib.suppress(WebSocketDisconnect, RuntimeError):
                await self._socket.send(message)
