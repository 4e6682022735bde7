"""With this folder on PYTHONPATH, a gateway keeps a task, a file descriptor and 4 MiB of every socket it accepts."""

import asyncio
import os
import sys

if "gateway" in sys.orig_argv:
    from starlette.websockets import WebSocket

    accept, leaked = WebSocket.accept, []

    async def accept_and_leak(*arguments, **options):
        leaked.append((asyncio.create_task(asyncio.Event().wait()), os.open(os.devnull, os.O_RDONLY), b"x" * 2**22))
        await accept(*arguments, **options)

    WebSocket.accept = accept_and_leak
