"""The gateway's HTTP routes, and the way to its sockets."""

import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Self
from urllib.parse import quote

from pydantic import RootModel
from websockets.typing import Subprotocol

from myra_client.audio import FilePath
from myra_client.errors import Refused
from myra_client.openwop import OpenWop
from myra_client.records import Conversation, Me
from myra_client.session import DUPLEX, STREAM, VoiceSession
from myra_client.transcription import OnProgress, Segment, transcribe
from myra_client.transport import Transport
from myra_client.view import ConversationView

_ADMIN = "/admin/v1"


class Client:
    """Use it as `async with Client(url, token) as client`. It ignores any proxy in the environment."""

    def __init__(self, url: str, token: str, *, tls: ssl.SSLContext | None = None) -> None:
        self._transport = Transport(url, token, tls)
        self.openwop = OpenWop(self._transport)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def request(self, method: str, path: str, json: dict[str, Any] | None = None) -> Any:
        """Calls any route under `/admin/v1`, such as `/tenants`. Gives its JSON, or None if it has no body."""
        return (await self._transport.call(RootModel[Any], method, _ADMIN + path, json=json)).root

    async def me(self) -> Me:
        return await self._transport.call(Me, "GET", f"{_ADMIN}/me")

    async def create_conversation(self, title: str = "") -> Conversation:
        return await self._transport.call(Conversation, "POST", f"{_ADMIN}/conversations", json={"title": title})

    async def conversation(self, conversation_id: str) -> Conversation:
        return await self._transport.call(Conversation, "GET", f"{_ADMIN}/conversations/{quote(conversation_id, '')}")

    async def view(self, conversation_id: str) -> ConversationView:
        return ConversationView(await self.conversation(conversation_id), self.conversation)

    def voice(
        self, conversation_id: str, *, duplex: bool = False, stream: bool = False
    ) -> AbstractAsyncContextManager[VoiceSession]:
        """A spoken conversation. Leaving the block without `stop` is a hang-up.

        In duplex, speech stops an answer. A streamed session is duplex too, and its audio comes sooner, as PCM chunks.
        """
        subprotocol = STREAM if stream else DUPLEX if duplex else None
        return self._open("/chat/voice", subprotocol, conversation_id=conversation_id)

    def dictation(self) -> AbstractAsyncContextManager[VoiceSession]:
        """Transcripts only: nothing is stored or answered."""
        return self._open("/chat/transcribe/stream")

    def transcribe(
        self,
        path: FilePath,
        *,
        language: str | None = None,
        prompt: str | None = None,
        on_progress: OnProgress = lambda done_s, length_s: None,
    ) -> AsyncGenerator[Segment]:
        """The segments of a recording or a video, as they are recognised. Only its sound is sent, piece by piece."""
        return transcribe(self._transport, path, {"language": language or "", "prompt": prompt or ""}, on_progress)

    @asynccontextmanager
    async def _open(self, path: str, wanted: Subprotocol | None = None, **start: str) -> AsyncIterator[VoiceSession]:
        async with await self._transport.socket(_ADMIN + path, subprotocols=[wanted] if wanted else None) as socket:
            if socket.subprotocol != wanted:
                code = "stream_unsupported" if wanted == STREAM else "duplex_unsupported"
                mend = "Update the gateway, and let any proxy pass Sec-WebSocket-Protocol on."
                raise Refused(101, code, f"{self._transport.url} did not accept {wanted}. {mend}")
            session = VoiceSession(socket)
            await session._start(**start)
            yield session
