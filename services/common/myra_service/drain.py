"""How `myra-voice drain` reaches the process beside it: an abstract Unix socket, named for the process's address.

Such a socket needs no writable folder, goes with its process, and cannot be reached from outside the network namespace.
Only Linux has them.
"""

import asyncio
import contextlib
import hashlib
import os
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

from myra_service.errors import SetupError, first_line

_CREDENTIALS = struct.Struct("iII")
_REFUSED = b"!"


def _name(address: str) -> str:
    """The address is HOST:PORT, or the path of a socket, which may be too long to be part of a name."""
    return f"\0myra-voice/drain/{hashlib.sha256(os.fsencode(address)).hexdigest()}"


@contextlib.asynccontextmanager
async def drainable(address: str, drain: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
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
            listener.bind(_name(address))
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


def ask_to_drain(address: str, timeout_s: float) -> bool:
    """Says whether the work ended in time. The process stays out of service either way."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout_s)
        try:
            line.connect(_name(address))
        except OSError:
            raise SetupError(
                f"Nothing of myra-voice serves {address} on this machine, or this is not Linux. "
                "Give drain the MYRA_HOST and MYRA_PORT of the process."
            ) from None
        try:
            if line.recv(1) == _REFUSED:
                raise SetupError(f"The process at {address} is another user's. Run drain as that user.")
        except TimeoutError:
            return False
        except ConnectionResetError:  # The process has ended, and its work with it.
            pass
    return True
