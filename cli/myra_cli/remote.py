"""The options of every sub-command that calls a running stack."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from myra_client import Client
from myra_service.errors import SetupError
from myra_service.settings import DataSettings, MtlsSettings
from myra_service.tls import trusting_only

DEFAULT_URL = "http://127.0.0.1:8080"
# For a gateway's replica port, which asks for a certificate.
_MTLS = "mtls://"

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
    is_own_stack = data_dir is not None or is_loopback(url)
    data = DataSettings(data_dir=data_dir) if data_dir else DataSettings.load()
    if token is None:
        if not is_own_stack:
            raise SetupError(
                f"This machine's admin token is not sent to {url} unasked. Check the URL, or pass --token."
            )
        token = _admin_token(data.admin_token_file)
    if url.startswith(_MTLS):
        if (identity := MtlsSettings.load().identity()) is None:
            raise SetupError(f"{url} needs a certificate to call it with. Set MYRA_MTLS_DIR.")
        return Client(url.replace(_MTLS, "https://", 1), token, tls=identity.client_context())
    linked = data.https_cert_link if is_own_stack and os.access(data.https_cert_link, os.R_OK) else None
    if cert_file := os.environ.get("MYRA_TLS_CERT_FILE") or linked:
        url = url.replace("http:", "https:") if url == DEFAULT_URL else url
        return Client(url, token, tls=trusting_only(Path(cert_file).expanduser()))
    return Client(url, token)


def _admin_token(file: Path) -> str:
    if (given := os.environ.get("MYRA_ADMIN_TOKEN")) and not os.path.lexists(file):
        return given
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(
            f"Cannot read a token from {file}: {error.strerror}. Pass --token, or the stack's --data-dir."
        ) from None
