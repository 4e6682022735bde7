"""Listening sockets, and what to tell an operator when one cannot be had."""

import errno
import ipaddress
import socket

from myra_service.errors import SetupError


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    """`option` is how the operator chooses this port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is already in use. Stop what is using it, or choose another with {option}."
            ) from None
        raise SetupError(
            f"Cannot listen on {address(host, port)}: {error.strerror}. Check MYRA_HOST and {option}."
        ) from None


def free_ports(count: int) -> list[int]:
    return [_reserved_port() for _ in range(count)]


def _reserved_port() -> int:
    """Left in TIME_WAIT: for a minute the kernel picks it for nobody else, and a server can still ask for it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])
