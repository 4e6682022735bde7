"""Chat completions and responses."""

from myra_gateway.wires.openai.chat.routes import router

__all__ = ["router"]
