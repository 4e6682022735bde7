"""What a server means by an error, whether it comes as a status or inside a stream."""

import json
import re
from typing import Self

import grpc
import httpx

from myra_llm.engine import ReplyError
from myra_llm.remote.cause import cause_of, message_in

# An error's text comes first; what may follow is an echo of the request.
_KEPT_BODY_BYTES = 2048

_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAVAILABLE,
    403: grpc.StatusCode.UNAVAILABLE,
    404: grpc.StatusCode.NOT_FOUND,
    413: grpc.StatusCode.INVALID_ARGUMENT,
    422: grpc.StatusCode.INVALID_ARGUMENT,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    502: grpc.StatusCode.UNAVAILABLE,
    503: grpc.StatusCode.UNAVAILABLE,
    504: grpc.StatusCode.UNAVAILABLE,
}
# Servers agree on no field for this: vLLM names the parameter, and the others say it in words.
_OVERFLOW = re.compile(r"input_tokens|max_model_len|context[ _](length|size|window|overflow)|n_ctx", re.IGNORECASE)
# LM Studio has sent its headers by the time that it finds out.
_OVERFLOW_STATUSES = (200, 400, 413)
_PARAMETER = re.compile(r'"param": ?"(\w+)')


class RefusalError(ReplyError):
    def __init__(self, response: httpx.Response, body: str) -> None:
        status, sent = response.status_code, json.loads(response.request.content)
        blamed = _PARAMETER.search(body)
        cause = f", because of {blamed[1]}" if blamed and blamed[1] in sent else ""
        what = "reported an error during the reply" if status == 200 else f"answered with status {status}"
        self.status = status
        # A refusal of the key may quote the key.
        self._body = "" if status in (401, 403) else body[:_KEPT_BODY_BYTES]
        private = [sent["messages"], response.request.headers.get("authorization")]
        said = cause_of(self._body, json.dumps(private, ensure_ascii=False))
        super().__init__(_CODES.get(status, grpc.StatusCode.INTERNAL), f"The server {what}{cause}.", said)

    @classmethod
    async def read(cls, response: httpx.Response) -> Self:
        body = await anext(response.aiter_raw(_KEPT_BODY_BYTES), b"")
        return cls(response, body.decode(errors="replace"))

    @property
    def message(self) -> str:
        """May quote the request, so it is shown only for requests of our own."""
        return message_in(self._body)

    @property
    def is_overflow(self) -> bool:
        return self.status in _OVERFLOW_STATUSES and _OVERFLOW.search(self._body) is not None

    def is_about(self, field: str) -> bool:
        return self.code == grpc.StatusCode.INVALID_ARGUMENT and field in self._body


class NoRoomError(ReplyError):
    """A reply of no token at all, which is how some of LM Studio's engines say that the context is full."""

    def __init__(self) -> None:
        super().__init__(grpc.StatusCode.INVALID_ARGUMENT, "The server wrote nothing.")
