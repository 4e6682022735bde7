"""The options of every sub-command that calls a running stack."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from myra_client import Client
from myra_service.errors import SetupError
from myra_service.settings import DataSettings

DEFAULT_URL = "http://127.0.0.1:8080"

Url = Annotated[str, typer.Option("--url", envvar="MYRA_URL", help="The gateway.")]
Token = Annotated[
    str | None, typer.Option("--token", envvar="MYRA_TOKEN", help="Default: the admin token in the data folder.")
]
DataDir = Annotated[
    Path | None, typer.Option("--data-dir", envvar="MYRA_DATA_DIR", help="Holds the database and the admin token.")
]


def is_loopback(url: str) -> bool:
    return bool(re.match(r"\w+://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$)", url))


def connect(url: str, token: str | None, data_dir: Path | None) -> Client:
    if token is None:
        if data_dir is None and not is_loopback(url):
            raise SetupError(
                f"This machine's admin token is not sent to {url} unasked. Check the URL, or pass --token."
            )
        file = (DataSettings(data_dir=data_dir) if data_dir else DataSettings.load()).admin_token_file
        if (given := os.environ.get("MYRA_ADMIN_TOKEN")) and not os.path.lexists(file):
            return Client(url, given)
        try:
            token = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise SetupError(
                f"Cannot read a token from {file}: {error.strerror}. Pass --token, or the stack's --data-dir."
            ) from None
    return Client(url, token)
