"""Messages in, guarded text out. Knows no audio."""

from myra_gateway.chat.history import HistoryWindow
from myra_gateway.chat.path import Chat, Thread
from myra_gateway.chat.reply import Flush, Reply

__all__ = ["Chat", "Flush", "HistoryWindow", "Reply", "Thread"]
