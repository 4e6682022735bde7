"""OpenAI's HTTP API."""

from fastapi import APIRouter

from myra_gateway.wires.openai.errors import PATHS, error_body

__all__ = ["PATHS", "error_body", "router"]

router = APIRouter()
