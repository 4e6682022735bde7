"""A tool that keeps each user's notes in a SQLite file. docs/tools.md says how to register it.

NOTES_SECRET=... python examples/notes_tool.py [PORT [FILE]]
"""

import os
import secrets
import sqlite3
import sys
from typing import Annotated, Literal

import uvicorn
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

_TABLES = """
    CREATE TABLE IF NOT EXISTS notes (user TEXT, title TEXT COLLATE NOCASE, text TEXT, PRIMARY KEY (user, title));
    CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY);
"""

Given = Annotated[str, Header()]


class Arguments(BaseModel):
    action: Literal["list", "add", "delete"]
    title: str = ""
    text: str = ""


def _change(database: sqlite3.Connection, user: str, arguments: Arguments) -> None:
    """The model is shown a 400's or a 404's text, and can try again."""
    if not arguments.title:
        raise HTTPException(400, "Give the note's title.")
    if arguments.action == "add":
        database.execute(
            "INSERT INTO notes VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = text || ' ' || excluded.text",
            (user, arguments.title, arguments.text),
        )
    elif not database.execute("DELETE FROM notes WHERE user = ? AND title = ?", (user, arguments.title)).rowcount:
        raise HTTPException(404, "No note has this title.")


def create_app(database: sqlite3.Connection, secret: str) -> FastAPI:
    database.executescript(_TABLES)
    app = FastAPI(openapi_url=None)

    @app.post("/notes")
    async def notes(
        arguments: Arguments, x_myra_user_id: Given, idempotency_key: Given, authorization: Given = ""
    ) -> dict[str, str]:
        # Only with the secret does the user's id mean anything.
        if not secrets.compare_digest(authorization.encode(), f"Bearer {secret}".encode()):
            raise HTTPException(401)
        if arguments.action == "list":
            return dict(database.execute("SELECT title, text FROM notes WHERE user = ?", (x_myra_user_id,)))
        # The key is stored in one transaction with the change, so a call that comes twice acts once.
        with database:
            if database.execute("INSERT OR IGNORE INTO done VALUES (?)", (idempotency_key,)).rowcount:
                _change(database, x_myra_user_id, arguments)
        return {"done": arguments.action}

    return app


def main(port: str = "8090", file: str = "notes.db") -> None:
    secret = os.environ.get("NOTES_SECRET") or sys.exit("Set NOTES_SECRET.")
    uvicorn.run(create_app(sqlite3.connect(file), secret), host="127.0.0.1", port=int(port))


if __name__ == "__main__":
    main(*sys.argv[1:])
