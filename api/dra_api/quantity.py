"""Kubernetes quantities, such as `40Gi` and `250m`, as exact fractions."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from dra_api.errors import InputError

Quantity = str | int | float
"""As it stands in an object. Custom resources and files may hold a bare number."""

_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SYNTAX = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]?))", re.ASCII)
_NANO = 10**9


@lru_cache(maxsize=4096)
def parse_quantity(quantity: Quantity) -> Fraction:
    """The value, rounded away from zero to a whole number of nanos as the API server does."""
    match = _SYNTAX.fullmatch(str(quantity))
    if match is None:
        raise InputError(f"{quantity!r} is not a quantity; write a number and a suffix, as in 40Gi or 250m")
    number, exponent, suffix = match.groups()
    scale = _BINARY.get(suffix) or Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])
    value = Fraction(number) * scale
    rounded = Fraction(math.ceil(abs(value) * _NANO), _NANO)
    return -rounded if value < 0 else rounded


def format_quantity(value: Fraction | int) -> str:
    """The shortest spelling that `parse_quantity` reads back as `value`."""
    scales = {suffix: Fraction(10) ** power for suffix, power in _DECIMAL.items()} | _BINARY
    scaled = {suffix: Fraction(value) / scale for suffix, scale in scales.items()}
    return min((f"{number}{suffix}" for suffix, number in scaled.items() if number.denominator == 1), key=len)
