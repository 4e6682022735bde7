"""Chat completions."""

from myra_gateway.wires.openai.chat.routes import router

__all__ = ["router"]
