"""The tenant's flags, and what a session's end means to a caller over HTTP."""

from myra_gateway.ports.access import Principal
from myra_gateway.pure.codes import Close
from myra_gateway.wires.http.errors import Refusal

_STATUSES = {
    Close.NOT_ENTITLED: 403,
    Close.UNSUPPORTED_LANGUAGE: 400,
    Close.CANCELLED: 409,
    Close.TOO_MANY_STREAMS: 429,
    Close.INTERNAL_ERROR: 500,
}


def refusal_of(close: Close) -> Refusal:
    return Refusal(_STATUSES.get(close, 503), close.code, close.message)


def entitled(caller: Principal, *, converses: bool) -> Principal:
    if not caller.may_stream(converses=converses):
        raise refusal_of(Close.NOT_ENTITLED)
    return caller
