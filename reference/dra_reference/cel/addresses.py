"""URLs, IP addresses and CIDR ranges in CEL, as strict as Go's parsers."""

import re
from ipaddress import ip_address, ip_interface, ip_network
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, unquote_to_bytes, urlsplit

from dra_reference.cel.messages import Opaque, text_of

_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_DELIMITERS = "!$&'()*+,;="
_USER = rf"[-\w.~%:@{_DELIMITERS}]*@"
_HOST = rf"(?:\[[^\]/?]*\]|[-\w.~<>\"{_DELIMITERS}\x80-\U0010ffff]*)(?::\d*)?"
_URL = re.compile(rf"\*|(?:/|[a-zA-Z][-+.a-zA-Z0-9]*:(?://(?:{_USER})?{_HOST}(?![^/?])|(?!//))).*", re.ASCII)
_LINK_LOCAL_GROUPS = ip_network("224.0.0.0/24")


def url(text: str) -> Any:
    if not _URL.fullmatch(text) or re.search(r"[\0-\x1f\x7f]", text) or _BAD_ESCAPE.search(_path(text)):
        raise ValueError(f"{text!r} is neither an absolute URL nor an absolute path")
    return Opaque(kind="URL", text=urlsplit(text).geturl())


def url_parts(value: Any) -> SplitResult:
    return urlsplit(text_of(value, "URL"))


def host(value: Any) -> str:
    return url_parts(value).netloc.rpartition("@")[2]


def name_and_port(value: Any) -> tuple[str, str]:
    name, port = re.findall(r"(.*?)(?::(\d*))?$", host(value))[0]
    return name.strip("[]"), port


def escaped_path(value: Any) -> str:
    path = _path(text_of(value, "URL"))
    is_escaped = quote(path, safe=f"/:@[]%{_DELIMITERS}") == path
    return path if is_escaped else quote(unquote_to_bytes(path), safe="/:@$&+,;=")


def query(value: Any) -> dict[str, list[str]]:
    pairs = (p for p in url_parts(value).query.split("&") if ";" not in p and not _BAD_ESCAPE.search(p))
    return parse_qs("&".join(pairs), keep_blank_values=True)


def _path(text: str) -> str:
    """What follows `mailto:` is no path."""
    parts = urlsplit(text)
    return parts.path if parts.path.startswith("/") or not parts.scheme else ""


def ip(text: str) -> Any:
    parsed = ip_address(text)
    if "%" in text or getattr(parsed, "ipv4_mapped", None):
        raise ValueError(f"{text!r} has a zone or is an IPv4 address mapped to IPv6; write the plain address")
    return Opaque(kind="IP", text=str(parsed))


def cidr(text: str) -> Any:
    if not (match := re.fullmatch(r"(.*)/(0|[1-9][0-9]*)", text)):
        raise ValueError(f"{text!r} is not a CIDR range such as 10.0.0.0/8")
    return Opaque(kind="CIDR", text=str(ip_interface(f"{ip(match[1]).text}/{match[2]}")))


def address(value: Any) -> Any:
    return ip_address(text_of(ip(value) if isinstance(value, str) else value, "IP"))


def prefix(value: Any) -> Any:
    return ip_interface(text_of(cidr(value) if isinstance(value, str) else value, "CIDR"))


def contains_cidr(outer: Any, inner: Any) -> bool:
    wide, narrow = prefix(outer).network, prefix(inner).network
    return bool(wide.version == narrow.version and narrow.subnet_of(wide))


def is_link_local_multicast(value: Any) -> bool:
    it = address(value)
    return bool(it in _LINK_LOCAL_GROUPS or (it.version == 6 and it.is_multicast and it.packed[1] % 16 == 2))


def is_global_unicast(value: Any) -> bool:
    it = address(value)
    special = it.is_unspecified or it.is_loopback or it.is_multicast or it.is_link_local
    return not special and str(it) != "255.255.255.255"
