"""Certificates, for the side that listens and the side that connects."""

import os
import socket
import ssl
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import cast

from ..model.errors import RoadpulseError


@dataclass(frozen=True)
class Certificate:
    """A certificate and its private key, as PEM files."""

    cert_file: Path
    key_file: Path

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # Given no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise RoadpulseError(
                f"Cannot load the certificate {self.cert_file} with the key {self.key_file}: {error.strerror}. "
                "Both must be PEM files that belong together, and the key must have no password."
            ) from None
        return context


def client_context(ca_file: Path | str | None) -> ssl.SSLContext:
    """Return a context that trusts the certificates in `ca_file` or, with none, those that the system trusts."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise RoadpulseError(f"Cannot load certificates from {ca_file}: {error.strerror}. Give a PEM file.") from None


def cut_off(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    """End a connection beneath its TLS, if it has any, which wakes a thread that is reading it."""
    with suppress(OSError):
        socket.socket.shutdown(connection, how)


def self_signed(folder: Path) -> Certificate:
    """Return the folder's certificate for loopback, made on first use. A client takes it as its `ca_file`."""
    certificate = Certificate(folder / "cert.pem", folder / "key.pem")
    if not certificate.cert_file.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _write_once(certificate.key_file, _new_key())
            _write_once(certificate.cert_file, _signed_by(certificate.key_file.read_bytes()))
        except OSError as error:
            raise RoadpulseError(f"Cannot write a certificate in {folder}: {error.strerror}.") from None
    return certificate


@contextmanager
def throwaway_certificate() -> Generator[Certificate]:
    with TemporaryDirectory(prefix="roadpulse-") as folder:
        yield self_signed(Path(folder))


def _write_once(path: Path, content: bytes) -> None:
    """Write a file whole, for this user alone. Of several processes that start together, the first wins."""
    with NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)


def _new_key() -> bytes:
    # Slow to import, and most runs need no certificate.
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    return ec.generate_private_key(ec.SECP256R1()).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def _signed_by(key_pem: bytes) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(key_pem, None))
    name = x509.Name.from_rfc4514_string("CN=roadpulse")
    hosts = [x509.DNSName("localhost"), *(x509.IPAddress(ip_address(ip)) for ip in ("127.0.0.1", "127.0.0.2", "::1"))]
    now = datetime.now(UTC)
    signed = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
    )
    return signed.public_bytes(serialization.Encoding.PEM)
