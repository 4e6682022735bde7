"""`myra-voice certificates`."""

from pathlib import Path
from typing import Annotated

import typer

from myra_cli import extras
from myra_cli.output import out
from myra_service.settings import MtlsSettings


def certificates(folder: Annotated[Path, typer.Argument(file_okay=False, help="For MYRA_MTLS_DIR.")]) -> None:
    """Make the certificate for mutual TLS between the processes. One that is there is kept until its last year."""
    extras.require("gateway")
    from myra_service.authority import ensure_certificate

    is_new = ensure_certificate(folder, MtlsSettings.load().mtls_name)
    out.print(f"{folder} has a new certificate." if is_new else f"{folder} keeps its certificate.")
