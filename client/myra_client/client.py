"""The gateway's HTTP routes, and the way to its sockets."""

import contextlib
import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

import httpx
from pydantic import BaseModel, ValidationError
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus, WebSocketException

from myra_client.errors import ConnectionFailed, MyraError, Refused
from myra_client.records import Conversation, Me
from myra_client.session import DUPLEX, VoiceSession
from myra_client.view import ConversationView

_TIMEOUT_S = 30
# Twice the largest clip.
_MAX_FRAME_BYTES = 2 * 1024 * 1024


Record = TypeVar("Record", bound=BaseModel)


class _Refusal(BaseModel):
    code: str
    message: str


class Client:
    """Use it as `async with Client(url, token) as client`. It ignores any proxy in the environment."""

    def __init__(self, url: str, token: str) -> None:
        parts = re.fullmatch(r"(?:http|ws)(s?://[^\s/?#]+[^\s?#]*?)/*(?:#.*)?", url.strip())
        if not parts or not _has_valid_port(url):
            raise MyraError(f"{url} is not a gateway's URL, such as http://127.0.0.1:8080.")
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise MyraError("The token is empty, or holds characters that no token has.")
        self._url = "http" + parts[1]
        self._headers = {"Authorization": f"Bearer {token.strip()}"}
        # An explicit transport is what keeps httpx from proxies while it still honours SSL_CERT_FILE.
        self._http = httpx.AsyncClient(headers=self._headers, timeout=_TIMEOUT_S, transport=httpx.AsyncHTTPTransport())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def request(self, method: str, path: str, json: dict[str, Any] | None = None) -> Any:
        """Calls any route under `/admin/v1`, such as `/tenants`. Gives its JSON, or None if it has no body."""
        try:
            response = await self._http.request(method, f"{self._url}/admin/v1{path}", json=json)
            if not response.is_success:
                raise self._refused(response.status_code, response.content)
            return response.json() if response.content else None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error) from error
        except ValueError:
            raise self._refused(200, b"") from None

    async def me(self) -> Me:
        return self._read(Me, await self.request("GET", "/me"))

    async def create_conversation(self, title: str = "") -> Conversation:
        return self._read(Conversation, await self.request("POST", "/conversations", {"title": title}))

    async def conversation(self, conversation_id: str) -> Conversation:
        return self._read(Conversation, await self.request("GET", f"/conversations/{quote(conversation_id, '')}"))

    async def view(self, conversation_id: str) -> ConversationView:
        return ConversationView(await self.conversation(conversation_id), self.conversation)

    def voice(self, conversation_id: str, *, duplex: bool = False) -> AbstractAsyncContextManager[VoiceSession]:
        """A spoken conversation. Leaving the block without `stop` is a hang-up. In duplex, speech stops an answer."""
        return self._open("/chat/voice", duplex, conversation_id=conversation_id)

    def dictation(self) -> AbstractAsyncContextManager[VoiceSession]:
        """Transcripts only: nothing is stored or answered."""
        return self._open("/chat/transcribe/stream")

    @contextlib.asynccontextmanager
    async def _open(self, path: str, duplex: bool = False, **start: str) -> AsyncIterator[VoiceSession]:
        url = f"ws{self._url.removeprefix('http')}/admin/v1{path}"
        try:
            socket = await connect(
                url,
                additional_headers=self._headers,
                subprotocols=[DUPLEX] if duplex else None,
                compression=None,
                proxy=None,
                max_size=_MAX_FRAME_BYTES,
            )
        except InvalidStatus as error:
            raise self._refused(error.response.status_code, bytes(error.response.body)) from None
        except (OSError, WebSocketException) as error:
            raise self._unreachable(error) from error
        async with socket:
            session = VoiceSession(socket)
            if duplex and not session.is_duplex:
                mend = "Update the gateway, let any proxy pass Sec-WebSocket-Protocol on, or do without duplex."
                raise Refused(101, "duplex_unsupported", f"{self._url} did not accept {DUPLEX}. {mend}")
            await session._start(**start)
            yield session

    def _read(self, kind: type[Record], answer: object) -> Record:
        try:
            return kind.model_validate(answer)
        except ValidationError:
            raise self._refused(200, b"") from None

    def _refused(self, status: int, body: bytes) -> Refused:
        try:
            refusal = _Refusal.model_validate_json(body)
        except ValidationError:
            return Refused(status, "unexpected_answer", f"{self._url} does not answer like a myra-voice gateway.")
        return Refused(status, refusal.code, refusal.message)

    def _unreachable(self, error: Exception) -> ConnectionFailed:
        cause = str(error).rstrip(".") or type(error).__name__
        return ConnectionFailed(
            f"Cannot reach {self._url}: {cause}. Check the URL, and that `myra-voice up` is running."
        )


def _has_valid_port(url: str) -> bool:
    try:
        return urlsplit(url.strip()).port != 0
    except ValueError:
        return False
