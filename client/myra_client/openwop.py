"""OpenWOP's voice calls, and the events of the runs that they are."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any
from urllib.parse import quote

import httpx
from httpx_sse import EventSource
from pydantic.alias_generators import to_camel
from websockets.asyncio.client import ClientConnection

from myra_client.audio_socket import AudioSocket
from myra_client.errors import MyraError, Refused, RunFailed
from myra_client.openwop_documents import Minted, Poll, Run, RunEvent, Speech, Synthesised, Transcript
from myra_client.transport import TIMEOUT_S, Transport

_VOICE = "/v1/host/voice"
_LAST_EVENTS = ("run.completed", "run.failed", "run.cancelled")
# A turn comes when the speaker is done, and a long text takes its time. The gateway bounds both, at ten minutes.
_PATIENT = httpx.Timeout(TIMEOUT_S, read=900)
_RESUME_S = 1

_Json = dict[str, Any]


class OpenWop:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    @contextlib.asynccontextmanager
    async def stream(
        self, *, language: str | None = None, silence_ms: int | None = None, interims: bool | None = None
    ) -> AsyncIterator["LiveStream"]:
        """Mints a `streamRef`, and opens the socket that feeds it. Leaving the block ends the stream."""
        tuning = _tuning(language, silence_ms, interims)
        minted = await self._transport.call(Minted, "POST", f"{_VOICE}/streams", json=tuning)
        # Its notices are not read, and a full queue would keep its pings from being answered.
        async with await self._transport.socket(minted.feed_url, max_queue=None) as socket:
            stream = LiveStream(socket, self, minted.stream_ref, minted.run_id)
            await stream._receive()
            yield stream

    async def transcribe(
        self,
        *,
        stream_ref: str | None = None,
        url: str | None = None,
        language: str | None = None,
        silence_ms: int | None = None,
        interims: bool | None = None,
    ) -> Transcript:
        """Waits for a stream's next turn, or transcribes the whole file at `url`."""
        body = {"audio": _given(stream_ref=stream_ref, url=url)} | _tuning(language, silence_ms, interims)
        return await self._transport.call(Transcript, "POST", f"{_VOICE}/transcribe", json=body, timeout=_PATIENT)

    async def synthesize(
        self,
        text: str,
        *,
        voice_id: str = "default",
        language: str | None = None,
        speed: float | None = None,
        mime_type: str | None = None,
    ) -> Speech:
        body = _order(text, voice_id, language, speed, mime_type)
        result = await self._transport.call(Synthesised, "POST", f"{_VOICE}/synthesize", json=body, timeout=_PATIENT)
        return await self._speech(
            result.run_id, result.audio.url, result.audio.mime_type, result.audio.duration_seconds
        )

    async def synthesize_clauses(
        self,
        text: str,
        *,
        voice_id: str = "default",
        language: str | None = None,
        speed: float | None = None,
        mime_type: str | None = None,
    ) -> AsyncGenerator[Speech]:
        """Each clause as soon as it is ready. Closing the generator early cancels the rest."""
        body = _order(text, voice_id, language, speed, mime_type)
        run = await self._transport.call(
            Run, "POST", f"{_VOICE}/synthesize", json=body | {"stream": True}, headers={"Prefer": "respond-async"}
        )
        has_ended = False
        try:
            async with contextlib.aclosing(self.events(run.run_id)) as events:
                async for event in events:
                    has_ended = event.type in _LAST_EVENTS
                    match event.type, event.payload:
                        case "voice.synthesis_chunk", chunk:
                            yield await self._speech(
                                run.run_id, chunk["url"], chunk["mimeType"], chunk["durationMs"] / 1000
                            )
                        case "run.failed", {"error": error}:
                            raise RunFailed(error["code"], error["message"])
                        case "run.cancelled", _:
                            raise RunFailed("cancelled", "The run was cancelled.")
                        case _:
                            pass
        finally:
            if not has_ended:
                with contextlib.suppress(MyraError):
                    await self.cancel(run.run_id)

    async def events(self, run_id: str, *, after: int = -1) -> AsyncGenerator[RunEvent]:
        """The events whose `sequence` is above `after`, and then each new one until the run ends."""
        path = f"/v1/runs/{quote(run_id, '')}/events"
        while True:
            before, headers = after, {"Accept": "text/event-stream", "Last-Event-ID": str(after)}
            async with self._transport.stream("GET", path, params={"streamMode": "debug"}, headers=headers) as response:
                # A gateway that restarts drops the connection, and another goes on where it left off.
                with contextlib.suppress(httpx.TransportError):
                    async for frame in EventSource(response).aiter_sse():
                        if not frame.data:
                            continue
                        event = self._transport.read(RunEvent, frame.data)
                        after = max(after, event.sequence)
                        yield event
                        if event.type in _LAST_EVENTS:
                            return
            if after == before:  # Either the connection broke, or `after` is the run's last event.
                rest = await self._transport.call(Poll, "GET", f"{path}/poll", params={"lastSequence": after})
                if rest.is_complete and not rest.events:
                    return
                await asyncio.sleep(_RESUME_S)

    async def cancel(self, run_id: str) -> None:
        await self._transport.fetch("POST", f"/v1/runs/{quote(run_id, '')}/cancel", json={})

    async def _speech(self, run_id: str, url: str, mime_type: str, duration_s: float) -> Speech:
        data = await self._transport.fetch("GET", url)
        return Speech(data=data, mime_type=mime_type, duration_s=duration_s, url=url, run_id=run_id)


class LiveStream(AudioSocket):
    """Send audio from one task while another iterates over the turns.

    Iteration ends after `stop`. Any other end raises `Refused`, with the cause in `details["reason"]`.
    """

    def __init__(self, socket: ClientConnection, openwop: OpenWop, stream_ref: str, run_id: str) -> None:
        super().__init__(socket)
        self._openwop = openwop
        self.stream_ref = stream_ref
        self.run_id = run_id

    async def __aiter__(self) -> AsyncIterator[Transcript]:
        try:
            while True:
                yield await self._openwop.transcribe(stream_ref=self.stream_ref)
        except Refused as refused:
            if (refused.code, refused.details.get("reason")) != ("stream_ended", "stopped"):
                raise


def _order(text: str, voice_id: str, language: str | None, speed: float | None, mime_type: str | None) -> _Json:
    return _given(text=text, voice_id=voice_id, language_code=language, speed=speed, mime_type=mime_type)


def _tuning(language: str | None, silence_ms: int | None, interims: bool | None) -> _Json:
    return _given(language_code=language, endpointing=_given(silence_ms=silence_ms) or None, interim_results=interims)


def _given(**fields: object) -> _Json:
    return {to_camel(name): value for name, value in fields.items() if value is not None}
