"""Messages in, guarded text out. Knows no audio."""

from myra_gateway.chat.history import HistoryWindow
from myra_gateway.chat.path import Chat, Thread

__all__ = ["Chat", "HistoryWindow", "Thread"]
