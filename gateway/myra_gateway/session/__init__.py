"""The asyncio shell around the dialogue."""

from myra_gateway.session.resources import Resources
from myra_gateway.session.session import Session

__all__ = ["Resources", "Session"]
