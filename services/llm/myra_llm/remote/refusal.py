"""What a server means by a status other than 200."""

import re
from collections.abc import Collection
from typing import Self

import grpc
import httpx

from myra_llm.engine import ReplyError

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
# Servers agree on no field for this: vLLM names the parameter, and llama.cpp and SGLang say it in words.
_OVERFLOW = re.compile(r"input_tokens|max_model_len|context[ _](length|size|window)", re.IGNORECASE)
_PARAMETER = re.compile(r'"param": ?"(\w+)')


class RefusalError(ReplyError):
    def __init__(self, status: int, body: str, sent_fields: Collection[str]) -> None:
        blamed = _PARAMETER.search(body)
        cause = f", because of {blamed[1]}" if blamed and blamed[1] in sent_fields else ""
        reason = f"The server answered with status {status}{cause}."
        super().__init__(_CODES.get(status, grpc.StatusCode.INTERNAL), reason)
        self.status = status
        # May quote the request, so it is shown only for requests of our own.
        self.body = body

    @classmethod
    async def read(cls, response: httpx.Response, sent_fields: Collection[str]) -> Self:
        body = await anext(response.aiter_raw(_KEPT_BODY_BYTES), b"")
        return cls(response.status_code, " ".join(body.decode(errors="replace").split()), sent_fields)

    @property
    def is_overflow(self) -> bool:
        return self.status == 400 and _OVERFLOW.search(self.body) is not None
