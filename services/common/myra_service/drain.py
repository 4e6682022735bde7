"""How `myra-voice drain` reaches the process beside it: an abstract Unix socket, named for the process's address.

Such a socket needs no writable folder, goes with its process, and cannot be reached from outside the network namespace.
Only Linux has them.
"""

import asyncio
import contextlib
import os
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

from myra_service.errors import SetupError, first_line
from myra_service.ports import address

_CREDENTIALS = struct.Struct("iII")
_REFUSED = b"!"


def _name(host: str, port: int) -> str:
    return f"\0myra-voice/drain/{address(host, port)}"


@contextlib.asynccontextmanager
async def drainable(host: str, port: int, drain: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """`drain` takes the process out of service, and returns when its open work has ended. It may be called again."""
    if sys.platform != "linux":
        yield
        return

    async def answer(listener: socket.socket) -> None:
        while True:
            caller, _ = await asyncio.get_running_loop().sock_accept(listener)
            with caller:
                peer = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                if _CREDENTIALS.unpack(peer)[1] in (0, os.geteuid()):
                    await drain()
                else:
                    with contextlib.suppress(OSError):
                        caller.send(_REFUSED)

    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(_name(host, port))
        except OSError as error:
            raise SetupError(
                f"Cannot open the socket for `myra-voice drain`: {first_line(error)}. Check MYRA_HOST and --port."
            ) from None
        listener.listen()
        listener.setblocking(False)
        answering = asyncio.create_task(answer(listener))
        try:
            yield
        finally:
            answering.cancel()
            await asyncio.wait([answering])


def ask_to_drain(host: str, port: int, timeout_s: float) -> bool:
    """Says whether the work ended in time. The process stays out of service either way."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout_s)
        try:
            line.connect(_name(host, port))
        except OSError:
            raise SetupError(
                f"Nothing of myra-voice serves {address(host, port)} on this machine, or this is not Linux. "
                "Give drain the MYRA_HOST and MYRA_PORT of the process."
            ) from None
        try:
            if line.recv(1) == _REFUSED:
                raise SetupError(f"The process at {address(host, port)} is another user's. Run drain as that user.")
        except TimeoutError:
            return False
        except ConnectionResetError:  # The process has ended, and its work with it.
            pass
    return True
