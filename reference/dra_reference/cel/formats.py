"""The named formats that `format.NAME().validate(text)` checks a string against."""

from collections.abc import Callable
from datetime import date
from typing import Any

import re2

from dra_reference.cel.addresses import url
from dra_reference.cel.messages import text_of

_Test = Callable[[str], object]
"""Gives something false, or raises ValueError, if the text does not have the format."""

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_BASE64 = "[A-Za-z0-9+/]"
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?([Zz]|[+-]\d\d:\d\d)"


def _matching(pattern: str, longest: int | None = None) -> _Test:
    return lambda text: len(text) <= (longest or len(text)) and re2.fullmatch(pattern, text)


def _dated(pattern: str) -> _Test:
    return lambda text: re2.fullmatch(pattern, text) and date.fromisoformat(text[:10])


def _as_prefix(test: _Test) -> _Test:
    """Kubernetes puts a letter in place of a final dash, and of the character before it."""
    return lambda text: test(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def _is_qualified_name(text: str) -> object:
    domain, slash, name = text.rpartition("/")
    return re2.fullmatch(_NAME, name) and (not slash or _DNS["dns1123Subdomain"](domain))


_DNS = {
    "dns1123Label": _matching(_LABEL, 63),
    "dns1123Subdomain": _matching(rf"{_LABEL}(\.{_LABEL})*", 253),
    "dns1035Label": _matching("[a-z]([-a-z0-9]*[a-z0-9])?", 63),
}
FORMATS: dict[str, _Test] = {
    **_DNS,
    **{f"{name}Prefix": _as_prefix(test) for name, test in _DNS.items()},
    "qualifiedName": _is_qualified_name,
    "labelValue": _matching(f"({_NAME})?"),
    "uri": url,
    "uuid": _matching("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"),
    "byte": _matching(f"({_BASE64}{{4}})*{_BASE64}{{2}}(==|{_BASE64}=|{_BASE64}{{2}})"),
    "date": _dated(_DATE),
    "datetime": _dated(f"{_DATE}[Tt]{_TIME}"),
}


def complaints(value: Any, text: str) -> list[str]:
    name = text_of(value, "Format")
    try:
        valid = FORMATS[name](text)
    except ValueError:
        valid = False
    return [] if valid else [f"it is not a valid {name}"]
