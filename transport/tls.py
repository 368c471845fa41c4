"""Certificates, for the side that listens and the side that connects."""

import socket
import ssl
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import RoadpulseError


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
    """Trusts the certificates in `ca_file` or, with none, those that the system trusts."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise RoadpulseError(f"Cannot load certificates from {ca_file}: {error.strerror}. Give a PEM file.") from None


def cut_off(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    """Ends a connection beneath its TLS, if it has any, which wakes a thread that is reading it."""
    with suppress(OSError):
        socket.socket.shutdown(connection, how)


def self_signed(folder: Path) -> Certificate:
    """The folder's certificate for loopback, made on first use. A client trusts it by taking it as its `ca_file`."""
    certificate = Certificate(folder / "cert.pem", folder / "key.pem")
    if not certificate.cert_file.exists():
        cert, key = _generate()
        unfinished = folder / "cert.new"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            certificate.key_file.touch(0o600)
            certificate.key_file.write_bytes(key)
            unfinished.write_bytes(cert)
            unfinished.replace(certificate.cert_file)
        except OSError as error:
            raise RoadpulseError(f"Cannot write a certificate in {folder}: {error.strerror}.") from None
    return certificate


@contextmanager
def throwaway_certificate() -> Generator[Certificate]:
    with TemporaryDirectory(prefix="roadpulse-") as folder:
        yield self_signed(Path(folder))


def _generate() -> tuple[bytes, bytes]:
    # Slow to import, and most runs need no certificate.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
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
    pem = serialization.Encoding.PEM
    return signed.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
