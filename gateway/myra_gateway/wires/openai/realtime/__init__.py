"""OpenAI's Realtime API, over a WebSocket."""

from myra_gateway.wires.openai.realtime.routes import router

__all__ = ["router"]
