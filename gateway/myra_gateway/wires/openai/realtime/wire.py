"""Reads and writes the API's events on one socket."""

import asyncio
import base64
from dataclasses import replace
from uuid import UUID, uuid4

import pydantic_core
from fastapi import WebSocket

from myra_gateway.ports.access import Principal
from myra_gateway.ports.store.records import Pace
from myra_gateway.pure.codes import Close
from myra_gateway.pure.dialogue import Policy
from myra_gateway.pure.dialogue import effects as fx
from myra_gateway.session import Resources, Session
from myra_gateway.session.outbox import Clip, Event, Frame
from myra_gateway.wires.http.audio_socket import AudioSocket
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.http.gates import refusal_of
from myra_gateway.wires.openai.errors import error_body
from myra_gateway.wires.openai.realtime.client_events import MAY_HOLD_AUDIO, event_of
from myra_gateway.wires.openai.realtime.commands import Commands
from myra_gateway.wires.openai.realtime.formats import encoded, pieces
from myra_gateway.wires.openai.realtime.items import Json
from myra_gateway.wires.openai.realtime.reporter import Reporter
from myra_gateway.wires.openai.realtime.response import Order
from myra_gateway.wires.openai.realtime.settings import Settings

# Of events other than audio. Above it the client's are not read, since each of those may cause more.
_UNSENT_CHARACTERS = 1024 * 1024
_IDLE = "No event arrived in time."


class RealtimeWire:
    def __init__(
        self, socket: WebSocket, caller: Principal, resources: Resources, settings: Settings, conversation_id: UUID
    ) -> None:
        self._limits = replace(resources.limits, idle_s=resources.limits.realtime_idle_s)
        self._socket = AudioSocket(socket, self._limits)
        eager = caller.pace is Pace.EAGER
        account = Policy(language=caller.language, limits=self._limits, eager=eager, streams_audio=True)
        self._reporter = Reporter(Order(settings), conversation_id, self._post)
        self._session = Session(resources, caller, settings.policy(account), self, self._reporter)
        self._commands = Commands(self._session, self._reporter, caller, resources, account, self._post)
        self._unsent_characters = 0
        self._changed = asyncio.Event()

    async def run(self) -> None:
        await self._session.run(self)

    async def listen(self, session: Session) -> None:
        await session.open(self._reporter.conversation_id)
        self._commands.show_session("session.created")
        while True:
            message = await self._socket.message()
            frame, given = message.get("text") or message.get("bytes") or "", Json()
            session.stay()
            try:
                given = _json(frame)
                if given.get("type") not in MAY_HOLD_AUDIO and len(frame) > self._limits.realtime_event_bytes:
                    why = f"This event may have {self._limits.realtime_event_bytes} bytes."
                    raise Refusal(400, "event_too_large", why)
                event = event_of(given)
                while self._commands.must_wait(event):
                    await self._change()
                await self._commands.carry_out(event)
            except Refusal as refusal:
                self._post("error", _error(refusal, given.get("event_id")))
            while self._unsent_characters > _UNSENT_CHARACTERS:
                await self._change()

    def note(self, event: fx.Effect | Clip) -> None:
        self._reporter.note(event)
        self._changed.set()
        if isinstance(event, Clip | fx.AnswerEnded):
            self._session.stay()

    async def send(self, event: Event) -> None:
        if isinstance(event, Frame):
            await self._socket.send(event.text)
            self._unsent_characters -= len(event.text)
            self._changed.set()
        elif isinstance(event, Clip):
            response = self._reporter.responses[event.answer_id]
            for piece in pieces(encoded(event.audio, response.format), response.format):
                delta = base64.b64encode(piece).decode()
                await self._socket.send(_text("response.output_audio.delta", response.part | {"delta": delta}))

    async def close(self, close: Close) -> None:
        if close.is_error:
            message = _IDLE if close is Close.IDLE_TIMEOUT else close.message
            await self._socket.send(_text("error", _error(Refusal(refusal_of(close).status, close.code, message))))
        if close is not Close.HUNG_UP:
            await self._socket.send_close(close.number, close.code)

    def _post(self, type: str, fields: Json) -> None:
        frame = Frame(_text(type, fields))
        self._unsent_characters += len(frame.text)
        self._session.post(frame)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


def _json(frame: str | bytes) -> Json:
    try:
        given = pydantic_core.from_json(frame, allow_inf_nan=False)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise Refusal(400, "invalid_json", "An event must be a JSON object. Audio goes in input_audio_buffer.append.")
    return given


def _text(type: str, fields: Json) -> str:
    event = {"type": type, "event_id": f"event_{uuid4().hex}"} | fields
    return pydantic_core.to_json(event, inf_nan_mode="null").decode()


def _error(refusal: Refusal, event_id: object = None) -> Json:
    return {"error": error_body(refusal)["error"] | {"event_id": event_id[:512] if isinstance(event_id, str) else None}}
