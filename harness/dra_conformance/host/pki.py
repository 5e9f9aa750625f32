"""A throwaway certificate authority, and a kubeconfig for each identity."""

import datetime
import ipaddress
import json
import ssl
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CONTEXT = "dra-conformance"
_VALIDITY = datetime.timedelta(days=365)
_CLOCK_SLACK = datetime.timedelta(hours=1)
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "dra-conformance")])

_Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Pki:
    """The keys in one private folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.authority = self._pair("authority")
        self.serving = self._pair("serving")
        self.admin = self._pair("admin")
        self.kubelet_client = self._pair("kubelet-client")
        self.service_account_key = folder / "service-account.key"

    def create(self) -> None:
        self._folder.mkdir(mode=0o700)
        _new_key(self.service_account_key)
        # The API server checks its signature at every request, which is quickest with RSA.
        key = _write_key(self.authority.key, rsa.generate_private_key(65537, 2048))
        # Signs, and certifies.
        usage = x509.KeyUsage(True, False, False, False, False, True, False, False, False)
        request = (
            _request(_AUTHORITY, key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
        )
        _sign(request, key, self.authority.certificate)
        self._issue(self.serving, "localhost", serving=True)
        self._issue(self.admin, "dra-conformance", "system:masters")
        self._issue(self.kubelet_client, "kube-apiserver", "system:masters")

    def kubeconfig(self, path: Path, server: str, user: str, group: str | None = None) -> Path:
        """Write a kubeconfig with a new certificate for `user`."""
        pair = KeyPair(path.with_suffix(".crt"), path.with_suffix(".key"))
        self._issue(pair, user, group)
        credentials = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}
        return self._write_kubeconfig(path, server, credentials)

    def token_kubeconfig(self, path: Path, server: str, token: str) -> Path:
        return self._write_kubeconfig(path, server, {"token": token})

    def admin_tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.authority.certificate)
        context.load_cert_chain(*self.admin)
        return context

    def _pair(self, name: str) -> KeyPair:
        return KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")

    def _issue(self, pair: KeyPair, user: str, group: str | None = None, *, serving: bool = False) -> None:
        signer = serialization.load_pem_private_key(
            self.authority.key.read_bytes(),
            None,
            unsafe_skip_rsa_key_validation=True,  # It is our own.
        )
        assert isinstance(signer, rsa.RSAPrivateKey)
        groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
        subject = x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, user)])
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if serving else ExtendedKeyUsageOID.CLIENT_AUTH
        request = (
            _request(subject, _new_key(pair.key))
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
            )
        )
        if serving:
            names = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.IPv4Address("127.0.0.1"))]
            request = request.add_extension(x509.SubjectAlternativeName(names), critical=False)
        _sign(request, signer, pair.certificate)

    def _write_kubeconfig(self, path: Path, server: str, credentials: dict[str, str]) -> Path:
        cluster = {"server": server, "certificate-authority": str(self.authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": CONTEXT, "cluster": cluster}],
            "users": [{"name": CONTEXT, "user": credentials}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": CONTEXT}}],
            "current-context": CONTEXT,
        }
        _write_secret(path, json.dumps(config, indent=2).encode())
        return path


def _request(subject: x509.Name, key: _Key) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return x509.CertificateBuilder(
        issuer_name=_AUTHORITY,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - _CLOCK_SLACK,
        not_valid_after=now + _VALIDITY,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _sign(request: x509.CertificateBuilder, signer: _Key, path: Path) -> None:
    path.write_bytes(request.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))


def _new_key(path: Path) -> _Key:
    return _write_key(path, ec.generate_private_key(ec.SECP256R1()))


def _write_key(path: Path, key: _Key) -> _Key:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    _write_secret(path, key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
    return key


def _write_secret(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)
