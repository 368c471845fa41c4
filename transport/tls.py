"""Certificates, for the side that listens and the side that connects."""

import ssl
from collections.abc import Generator
from contextlib import contextmanager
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


@contextmanager
def throwaway_certificate() -> Generator[Certificate]:
    """A self-signed certificate for loopback. A client trusts it by taking `cert_file` as its `ca_file`."""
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
        .not_valid_after(now + timedelta(days=825))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    with TemporaryDirectory(prefix="roadpulse-") as folder:
        certificate = Certificate(Path(folder, "cert.pem"), Path(folder, "key.pem"))
        certificate.cert_file.write_bytes(signed.public_bytes(pem))
        certificate.key_file.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        yield certificate
