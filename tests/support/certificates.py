"""An organisation's authority, which signs for any name."""

import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

NAME = "myra-voice.internal"


class Authority:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN=Authority {x509.random_serial_number()}")
        self.pem = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, folder, name=NAME):
        """Writes tls.crt, tls.key and ca.crt, and gives the folder."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject, names = x509.Name.from_rfc4514_string("CN=Test"), x509.SubjectAlternativeName([x509.DNSName(name)])
        folder.mkdir(exist_ok=True)
        (folder / "tls.crt").write_bytes(self._sign(subject, key, names) + self.pem)
        (folder / "tls.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        (folder / "ca.crt").write_bytes(self.pem)
        return folder

    def _sign(self, subject, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(self._name, subject, key.public_key(), serial, now - day, now + day)
        return builder.add_extension(extension, False).sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


def unchecking_client(folder=None):
    """Takes any server, and shows it the certificate in `folder`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if folder:
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    return context


def https_settings(folder):
    return {"tls_cert_file": folder / "tls.crt", "tls_key_file": folder / "tls.key"}
