"""Certificates that are read again when their files change, so that a renewal needs no restart."""

import codecs
import logging
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from myra_service.errors import SetupError

# The commands use this module too, and they run without structlog.
log = logging.getLogger(__name__)

# As in a Kubernetes Secret that cert-manager fills.
CERT_FILE, KEY_FILE, CA_FILE = "tls.crt", "tls.key", "ca.crt"

_CHECK_EVERY_S = 1.0
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.S)


@dataclass(frozen=True)
class Credentials:
    """The files' contents at one moment. The key is known to be the certificate's."""

    chain: bytes
    key: bytes = field(repr=False)
    authorities: bytes | None
    server: ssl.SSLContext
    client: ssl.SSLContext


class Certificate:
    """With `ca_file`, its servers ask each client for a certificate too. `setting` is how the operator names it."""

    def __init__(self, cert_file: Path, key_file: Path, ca_file: Path | None = None, *, setting: str) -> None:
        self._files = (cert_file, key_file, ca_file)
        self._setting = setting
        self._checked_at_s = time.monotonic()
        self._fault = ""
        self._credentials = self._load(self._read())

    def current(self) -> Credentials:
        """The same object until the files change. Files that are half renewed leave it as it was."""
        if time.monotonic() - self._checked_at_s >= _CHECK_EVERY_S:
            self._checked_at_s = time.monotonic()
            known = self._credentials
            try:
                if (contents := self._read()) != (known.chain, known.key, known.authorities):
                    self._credentials = self._load(contents)
                self._fault = ""
            except SetupError as error:
                if str(error) != self._fault:
                    log.warning("%s The certificate from before stays in use.", error)
                self._fault = str(error)
        return self._credentials

    def _read(self) -> tuple[bytes, bytes, bytes | None]:
        cert_file, key_file, ca_file = self._files
        try:
            return _pem(cert_file), _pem(key_file), _pem(ca_file) if ca_file else None
        except OSError as error:
            raise SetupError(f"Cannot read {error.filename}: {error.strerror}. Check {self._setting}.") from None

    def _load(self, contents: tuple[bytes, bytes, bytes | None]) -> Credentials:
        server, client = self._context(ssl.PROTOCOL_TLS_SERVER), self._context(ssl.PROTOCOL_TLS_CLIENT)
        # OpenSSL has read the files for itself, and gRPC will be given `contents`.
        if self._read() != contents:
            raise SetupError(f"The files of {self._setting} changed while they were read.")
        return Credentials(*contents, server, client)

    def _context(self, protocol: int) -> ssl.SSLContext:
        cert_file, key_file, ca_file = self._files
        context = ssl.SSLContext(protocol)
        try:
            # With no password, OpenSSL would wait for one on the terminal.
            context.load_cert_chain(cert_file, key_file, password=b"")
        except OSError:
            raise SetupError(
                f"{cert_file} and {key_file} must be a PEM certificate and its own key, with no password. "
                f"Check {self._setting}."
            ) from None
        if ca_file:
            try:
                context.load_verify_locations(ca_file)
            except OSError:
                raise SetupError(f"{ca_file} holds no PEM certificate. Check {self._setting}.") from None
            context.verify_mode = ssl.CERT_REQUIRED
        return context


def _pem(file: Path) -> bytes:
    """OpenSSL skips a byte order mark, and gRPC does not."""
    return file.read_bytes().removeprefix(codecs.BOM_UTF8)


class Identity(Certificate):
    """For mutual TLS. A peer is one of us if the authority has signed its certificate, and that has `name` in it.

    The name stands in for hosts' names, since pods are called by address. It is asked of clients as well, because an
    organisation's authority signs for others too.
    """

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder / CERT_FILE, folder / KEY_FILE, folder / CA_FILE, setting="MYRA_MTLS_DIR")
        self.name = name

    def client_context(self) -> ssl.SSLContext:
        """For asynchronous clients. It can be kept: each new connection gets the newest certificate."""
        return _Renewing(lambda: self.current().client, self.name)

    def admits(self, peer: dict[str, Any]) -> bool:
        """Takes what `getpeercert` gave."""
        return ("DNS", self.name) in peer.get("subjectAltName", ())


class _Renewing(ssl.SSLContext):
    _newest: Callable[[], ssl.SSLContext]
    _server_name: str

    def __new__(cls, newest: Callable[[], ssl.SSLContext], server_name: str) -> Self:
        context = super().__new__(cls, ssl.PROTOCOL_TLS_CLIENT)
        context._newest, context._server_name = newest, server_name
        return context

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **__: Any) -> ssl.SSLObject:
        return self._newest().wrap_bio(incoming, outgoing, server_hostname=self._server_name)


def trusting_only(cert_file: Path) -> ssl.SSLContext:
    """Accepts the server that has this very certificate, by whichever address it is called."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        # The rest of a chain are authorities, which sign for others too.
        own, *_ = _PEM_CERTIFICATE.findall(cert_file.read_bytes())
        context.load_verify_locations(cadata=own.decode())
    except (OSError, ValueError):
        raise SetupError(f"Cannot read a PEM certificate from {cert_file}. Check MYRA_TLS_CERT_FILE.") from None
    return context
