"""All stored data."""

from myra_gateway.ports.store.accounts import Tenants, Users
from myra_gateway.ports.store.conversations import ConversationNotFound, ConversationReadOnly, Conversations
from myra_gateway.ports.store.database import Database, StorageFault
from myra_gateway.ports.store.messages import Messages

__all__ = ["ConversationNotFound", "ConversationReadOnly", "Database", "StorageFault", "Store"]


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.tenants = Tenants(database)
        self.users = Users(database)
        self.conversations = Conversations(database)
        self.messages = Messages(database)
