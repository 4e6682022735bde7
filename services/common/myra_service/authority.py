"""Makes a deployment's own certificate for mutual TLS. It needs the `gateway` extra."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from myra_service.errors import SetupError
from myra_service.tls import CA_FILE, CERT_FILE, KEY_FILE

_LIFE = timedelta(days=3650)
_RENEW_BEFORE = timedelta(days=365)
# For a machine whose clock is behind.
_BACKDATED = timedelta(days=1)
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "myra-voice authority")])
_SUBJECT = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "myra-voice")])


def ensure_certificate(folder: Path, name: str) -> bool:
    """Says whether it made one. What another authority has signed is never replaced."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if (folder / CERT_FILE).exists() and not _is_due(folder / CERT_FILE, name):
            return False
        # The certificate comes last, so a run that is cut short is made up for by the next.
        for file_name, content in _new_files(name).items():
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(content)
            Path(file.name).replace(folder / file_name)
    except OSError as error:
        raise SetupError(f"Cannot write a certificate to {folder}: {error.strerror}. Choose another folder.") from None
    return True


def _is_due(cert_file: Path, name: str) -> bool:
    try:
        certificate = x509.load_pem_x509_certificate(cert_file.read_bytes())
    except ValueError:
        raise SetupError(f"{cert_file} is no PEM certificate. Delete it, or choose another folder.") from None
    if certificate.issuer != _AUTHORITY:
        return False
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return x509.DNSName(name) not in names or certificate.not_valid_after_utc - datetime.now(UTC) < _RENEW_BEFORE


def _new_files(name: str) -> dict[str, bytes]:
    """The authority's key is thrown away, so it can never sign a second certificate."""
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.now(UTC)

    def signed(subject: x509.Name, holder: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            _AUTHORITY, subject, holder.public_key(), x509.random_serial_number(), now - _BACKDATED, now + _LIFE
        )
        # These tell two of our authorities apart, where both are trusted during a change.
        own_id = x509.SubjectKeyIdentifier.from_public_key(holder.public_key())
        signer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        for extension in (*extensions, own_id, signer_id):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)

    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    names = x509.SubjectAlternativeName([x509.DNSName(name)])
    return {
        CA_FILE: signed(_AUTHORITY, signer, x509.BasicConstraints(ca=True, path_length=0)),
        KEY_FILE: key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
        CERT_FILE: signed(_SUBJECT, key, x509.BasicConstraints(ca=False, path_length=None), uses, names),
    }
