"""OpenWOP's real-time voice profile."""

from fastapi import APIRouter

from myra_gateway.wires.openwop.errors import PATHS, error_body

__all__ = ["PATHS", "error_body", "router"]

router = APIRouter()
