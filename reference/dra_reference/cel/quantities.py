"""Quantities in CEL. Kubernetes calls one an integer by how it is stored, so `1000m` is none."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

from dra_api.quantity import Quantity, format_quantity, parse_quantity
from dra_reference.cel.messages import Opaque, text_of

# How Kubernetes stores it: an int64, an int64 with a negative exponent, or a decimal of any length.
_WHOLE, _SCALED, _LONG = range(3)
_PARTS = re.compile(r"[+-]?0*(\d*)\.?(\d*)(.*)")


@lru_cache(maxsize=1024)
def quantity(text: str) -> Any:
    return _boxed(parse_quantity(text), _storage_of_text(text))


@lru_cache(maxsize=1024)
def capacity(value: Quantity) -> Any:
    """As a scheduler gets it: the API server stores `1.5Gi` as `1536Mi`."""
    size, text = parse_quantity(value), str(value)
    return quantity(text if _storage_of_text(text) == _WHOLE else format_quantity(size))


def amount(value: Any) -> Fraction:
    return Fraction(value if isinstance(value, int) else text_of(value, "Quantity"))


def as_integer(value: Any) -> int:
    size = amount(value)
    if _storage(value) != _WHOLE or not -(2**63) <= size < 2**63:
        raise ValueError("cannot convert the quantity to an integer; ask isInteger() first")
    return int(size)


def arithmetic(operation: Callable[[Fraction, Fraction], Fraction]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        counted = [each for each in (left, right) if amount(each) or _storage(each) == _LONG]
        return _boxed(operation(amount(left), amount(right)), max(map(_storage, counted or [left])))

    return apply


def _storage_of_text(text: str) -> int:
    whole, fraction, suffix = _PARTS.findall(text)[0]
    digits = len((whole or "0") + fraction)
    if suffix.endswith("i"):
        return _LONG if fraction or digits > 11 - 3 * "KMGTPE".index(suffix[0]) else _WHOLE
    if digits > 18:
        return _LONG
    return _SCALED if parse_quantity(f"1{suffix}") < 10 ** len(fraction) else _WHOLE


def _boxed(size: Fraction, storage: int) -> Any:
    # `==` compares every field and must not see the storage. It does not see the sign of a zero.
    return Opaque(kind="Quantity", text=str(size), zeros=[-0.0 if n < storage else 0.0 for n in range(_LONG)])


def _storage(value: Any) -> int:
    return _WHOLE if isinstance(value, int) else sum(math.copysign(1, zero) < 0 for zero in value.zeros)
