"""One TLS context for all connections with the same settings. Making one costs more than a handshake."""

import ssl
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from urllib3.util import create_urllib3_context

if TYPE_CHECKING:
    from kubernetes.client import Configuration


def tls_options(settings: "Configuration") -> dict[str, Any]:
    """For urllib3's connections and pools."""
    verify = settings.verify_ssl
    authority = (settings.ssl_ca_cert, settings.ca_cert_data) if verify else None
    files = (settings.ssl_ca_cert if verify else None, settings.cert_file, settings.key_file)
    written = tuple(Path(file).stat().st_mtime_ns for file in files if file)  # Certificates get renewed.
    return {
        "ssl_context": _context(authority, settings.cert_file, settings.key_file, written),
        "cert_reqs": "CERT_REQUIRED" if verify else "CERT_NONE",
        "server_hostname": settings.tls_server_name,
    }


@lru_cache(maxsize=16)
def _context(
    authority: tuple[str | None, str | bytes | None] | None,
    certificate: str | None,
    key: str | None,
    _written: tuple[int, ...],
) -> ssl.SSLContext:
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if authority else ssl.CERT_NONE)
    if authority and any(authority):
        context.load_verify_locations(authority[0], cadata=authority[1])
    elif authority:
        context.load_default_certs()
    if certificate:
        context.load_cert_chain(certificate, key)
    return context
