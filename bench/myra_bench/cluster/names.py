"""A DNS server on loopback that answers as a cluster's does for a headless Service: with every pod's address."""

import asyncio
import contextlib
import socket
import struct
from collections import defaultdict
from collections.abc import AsyncIterator

_HEADER = struct.Struct("!2sHHHHH")
_AUTHORITATIVE_ANSWER = 0x8580
_TYPE_A = b"\0\1"
# The name that was asked for, type A, class IN, a time to live of 0, and four bytes to follow.
_RECORD = b"\xc0\x0c" + _TYPE_A + struct.pack("!HIH", 1, 0, 4)


class Names(asyncio.DatagramProtocol):
    _transport: asyncio.DatagramTransport

    def __init__(self) -> None:
        self.hosts: dict[str, list[str]] = defaultdict(list)

    def target(self, name: str, port: int) -> str:
        """What a gateway is given as the address of a service."""
        return f"dns://127.0.0.1:{self._transport.get_extra_info('sockname')[1]}/{name}.test.:{port}"

    def datagram_received(self, query: bytes, sender: tuple[str, int]) -> None:
        name_end = query.index(0, _HEADER.size) + 1
        first_label = query[_HEADER.size + 1 :][: query[_HEADER.size]].decode().lower()
        hosts = self.hosts[first_label] if query[name_end:].startswith(_TYPE_A) else []
        header = _HEADER.pack(query[:2], _AUTHORITATIVE_ANSWER, 1, len(hosts), 0, 0)
        records = b"".join(_RECORD + socket.inet_aton(host) for host in hosts)
        self._transport.sendto(header + query[_HEADER.size : name_end + 4] + records, sender)


@contextlib.asynccontextmanager
async def serving_names() -> AsyncIterator[Names]:
    transport, names = await asyncio.get_running_loop().create_datagram_endpoint(Names, ("127.0.0.1", 0))
    names._transport = transport
    with contextlib.closing(transport):
        yield names
