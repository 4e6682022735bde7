"""`myra-voice drain`."""

import time
from typing import Annotated

import typer

from myra_cli.output import out
from myra_service.drain import ask_to_drain
from myra_service.errors import SetupError
from myra_service.ports import address
from myra_service.settings import Port, ServiceSettings

_LONGEST_S = 24 * 60 * 60


class _Address(ServiceSettings):
    port: Port = 8080


def drain(
    timeout_s: Annotated[int, typer.Option(min=1, max=_LONGEST_S, help="The longest wait, with the delay.")] = 600,
    delay_s: Annotated[int, typer.Option(min=0, help="Go on serving so long first, for load balancers.")] = 0,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: MYRA_PORT, or 8080.")] = None,
) -> None:
    """Take one process on this machine out of service, and wait until its open conversations or calls have ended."""
    if delay_s >= timeout_s:
        raise SetupError("--delay-s counts within --timeout-s, and leaves no time to wait. Make it the smaller one.")
    process = _Address.load()
    time.sleep(delay_s)
    if ask_to_drain(str(process.socket_file or address(process.host, port or process.port)), timeout_s - delay_s):
        out.print("Drained.")
    else:
        out.print(f"Work is still open after {timeout_s} s. SIGTERM will end it.")
