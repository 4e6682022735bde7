"""Keeps connections that do nothing from using up a process's file descriptors."""

import asyncio
import contextlib
import resource
import socket
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

_BACKLOG = 2048
# Where the hard limit is a billion, as in some containers, a program that closes every descriptor would take minutes.
_ENOUGH_FILES = 65_536
_RETRY_ACCEPT_S = 0.01


def raise_file_limit() -> None:
    """The usual soft limit of 1024 is for programs that call select(), and ours do not."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
    with contextlib.suppress(ValueError, OSError):  # macOS has a further limit.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class WaitingConnections:
    """Connections on which it is the client's move. When there are too many, the one that has waited longest goes.

    A client that sends its request at once is therefore served, however many others never do.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._waiting: dict[Hashable, tuple[Callable[[], None], asyncio.TimerHandle]] = {}

    def add(self, connection: Hashable, timeout_s: float, close: Callable[[], None]) -> None:
        """Begins its wait, or begins it anew."""
        self.discard(connection)
        self._waiting[connection] = close, asyncio.get_running_loop().call_later(timeout_s, self._close, connection)
        if len(self._waiting) > self._capacity:
            self.close_oldest()

    def discard(self, connection: Hashable) -> None:
        if entry := self._waiting.pop(connection, None):
            entry[1].cancel()

    def close_oldest(self) -> None:
        if self._waiting:
            self._close(next(iter(self._waiting)))

    def _close(self, connection: Hashable) -> None:
        close, _ = self._waiting[connection]
        self.discard(connection)
        close()


def hang_up(client: socket.socket) -> None:
    """Wakes whoever is reading from it, who then closes it."""
    with contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)


async def keep_accepting(
    listener: socket.socket,
    waiting: WaitingConnections,
    timeout_s: float,
    take: Callable[[socket.socket], Coroutine[Any, Any, None]],
) -> None:
    """Runs `take` for each new connection, which counts as waiting until that returns."""

    async def watched(client: socket.socket) -> None:
        waiting.add(client, timeout_s, lambda: hang_up(client))
        try:
            with contextlib.suppress(OSError):  # It has gone, or its handshake has failed.
                await take(client)
        finally:
            waiting.discard(client)

    listener.setblocking(False)
    listener.listen(_BACKLOG)
    loop, tasks = asyncio.get_running_loop(), set[asyncio.Task[None]]()
    try:
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except OSError:  # Out of descriptors.
                waiting.close_oldest()
                await asyncio.sleep(_RETRY_ACCEPT_S)
                continue
            # Not in a TaskGroup, where a fault with one connection would end the listening.
            tasks.add(task := asyncio.create_task(watched(client)))
            task.add_done_callback(tasks.discard)
            # One for each turn of the loop, so that those that are closed free their descriptors as fast.
            await asyncio.sleep(0)
    finally:
        for task in tasks:
            task.cancel()
