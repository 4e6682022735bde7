"""The shape of a refusal on this wire."""

from typing import Any

from myra_gateway.wires.http.errors import Refusal

PATHS = ("/v1/",)


def error_body(refusal: Refusal) -> dict[str, Any]:
    kind = "invalid_request_error" if refusal.status < 500 else "server_error"
    return {"error": {"message": refusal.message, "type": kind, "param": refusal.field, "code": refusal.code}}
