"""OpenAI's HTTP API."""

from fastapi import APIRouter

from myra_gateway.wires.openai import chat, models
from myra_gateway.wires.openai.errors import PATHS, error_body

__all__ = ["PATHS", "error_body", "router"]

router = APIRouter(prefix="/v1", tags=["openai"])
router.include_router(chat.router)
router.include_router(models.router)
