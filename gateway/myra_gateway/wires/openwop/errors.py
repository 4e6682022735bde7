"""The shape of a refusal on this wire."""

from typing import Any

from myra_gateway.wires.http.errors import Refusal

PATHS = ("/.well-known/openwop", "/v1/runs", "/v1/host/")


def error_body(refusal: Refusal) -> dict[str, Any]:
    details = {"details": refusal.details} if refusal.details else {}
    return {"error": refusal.code, "message": refusal.message} | details
