"""The functions that Kubernetes adds to CEL, as Python. An exception here becomes a CEL error value."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import re2

from dra_api.errors import InputError
from dra_api.quantity import Quantity, parse_quantity
from dra_reference.cel.messages import Ordered
from dra_reference.cel.semver import Semver, normalize_semver, parse_semver

_NUMBERS = ("int", "uint", "double")
_PLAIN_TYPES = (*_NUMBERS, "bool", "string", "bytes")
_ORDERED_TYPES = (*_PLAIN_TYPES, "duration", "timestamp")


@lru_cache(maxsize=1024)
def quantity(text: Quantity) -> Any:
    return _from_amount(parse_quantity(text))


@lru_cache(maxsize=1024)
def semver(text: str, normalize: bool = False) -> Any:
    text = normalize_semver(text) if normalize else text
    parse_semver(text)
    return Ordered(kind="Semver", text=text.partition("+")[0])


def _from_amount(amount: Fraction) -> Any:
    return Ordered(kind="Quantity", text=str(amount))


def _amount(value: Any) -> Fraction:
    return Fraction(value if isinstance(value, int) else _text(value, "Quantity"))


def _version(value: Any) -> Semver:
    return parse_semver(_text(value, "Semver"))


def _text(value: Any, kind: str) -> str:
    if value.kind != kind:
        raise ValueError(f"no such overload: found a {value.kind} where a {kind} is needed")
    return str(value.text)


def _compare(left: Any, right: Any) -> int:
    read: Callable[[Any], Any] = _version if left.kind == "Semver" else _amount
    a, b = read(left), read(right)
    return int(a > b) - int(a < b)


def _refuse_literal(version: Any) -> bool:
    raise ValueError(f'no such overload: compare a version with a version, as in semver("{version.text}")')


def _as_integer(value: Any) -> int:
    amount = _amount(value)
    if amount.denominator != 1 or not -(2**63) <= amount < 2**63:
        raise ValueError("cannot convert the quantity to an integer; ask isInteger() first")
    return int(amount)


def _succeeds(function: Callable[..., object]) -> Callable[..., bool]:
    def test(*args: object) -> bool:
        try:
            function(*args)
        except (ValueError, InputError):
            return False
        return True

    return test


def _find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    options = re2.Options()
    options.log_errors = False
    found: list[str] = []
    end = -1
    for match in re2.finditer(pattern, text, options):
        if match.end() > end:  # Go, unlike Python, skips an empty match right after another match.
            found.append(match.group())
        end = match.end()
    return list(islice(found, None if limit < 0 else limit))


def _positions(items: list[Any], wanted: object) -> list[int]:
    return [index for index, item in enumerate(items) if item == wanted] or [-1]


def _each(signature: str, types: tuple[str, ...], function: Callable[..., Any]) -> dict[str, Any]:
    return {signature.replace("T", name): function for name in types}


_BOTH = ("Quantity", "Semver")
_COMPARABLE = (*_ORDERED_TYPES, *_BOTH)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quantity(string) Quantity": quantity,
    "isQuantity(string) bool": _succeeds(quantity),
    "sign(Quantity) int": lambda q: _compare(q, 0),
    "Quantity.isInteger() bool": _succeeds(_as_integer),
    "Quantity.asInteger() int": _as_integer,
    "Quantity.asApproximateFloat() double": lambda q: float(_amount(q)),
    **_each(
        "Quantity.add(T) Quantity", ("Quantity", "int"), lambda a, b: _from_amount(_amount(a) + _amount(b))
    ),
    **_each(
        "Quantity.sub(T) Quantity", ("Quantity", "int"), lambda a, b: _from_amount(_amount(a) - _amount(b))
    ),
    "semver(string) Semver": semver,
    "semver(string,bool) Semver": semver,
    "isSemver(string) bool": _succeeds(semver),
    "isSemver(string,bool) bool": _succeeds(semver),
    "Semver.major() int": lambda v: _version(v).major,
    "Semver.minor() int": lambda v: _version(v).minor,
    "Semver.patch() int": lambda v: _version(v).patch,
    **{f"{kind}.compareTo({kind}) int": _compare for kind in _BOTH},
    **{f"{kind}.isLessThan({kind}) bool": lambda a, b: _compare(a, b) < 0 for kind in _BOTH},
    **{f"{kind}.isGreaterThan({kind}) bool": lambda a, b: _compare(a, b) > 0 for kind in _BOTH},
    **_each("list<T>.isSorted() bool", _ORDERED_TYPES, lambda items: all(a <= b for a, b in pairwise(items))),
    **_each("list<T>.min() T", _PLAIN_TYPES, min),
    **_each("list<T>.max() T", _PLAIN_TYPES, max),
    **_each("list<T>.sum() T", _NUMBERS, sum),
    **_each("list<T>.indexOf(T) int", _COMPARABLE, lambda items, item: _positions(items, item)[0]),
    **_each("list<T>.lastIndexOf(T) int", _COMPARABLE, lambda items, item: _positions(items, item)[-1]),
    "string.find(string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    "string.findAll(string) list<string>": _find_all,
    "string.findAll(string,int) list<string>": _find_all,
}

# `rewrites` calls the first. `transformMap` expands to the second, which the runtime lacks.
INTERNAL: dict[str, Callable[..., Any]] = {
    "@versionEqualsLiteral(Semver) bool": _refuse_literal,
    **{
        f"cel.@mapInsert(map,{key},{value}) map": lambda entries, key, value: {**entries, key: value}
        for key in ("string", "int")
        for value in (*_PLAIN_TYPES, "list", "map", "Quantity")
    },
}

COMPARISONS = ("_<_", "_<=_", "_>_", "_>=_")

# The runtime has these built in. Its type checker cannot add an overload to a built-in name, so for the
# checker they are declared afresh: strings share `indexOf` with lists, and Kubernetes allows `1 < 1.5`.
BUILT_IN = (
    "string.charAt(int) string",
    "string.indexOf(string) int",
    "string.indexOf(string,int) int",
    "string.lastIndexOf(string) int",
    "string.lastIndexOf(string,int) int",
    "string.lowerAscii() string",
    "string.upperAscii() string",
    "string.replace(string,string) string",
    "string.replace(string,string,int) string",
    "string.split(string) list<string>",
    "string.split(string,int) list<string>",
    "string.substring(int) string",
    "string.substring(int,int) string",
    "string.trim() string",
    "string.format(list<dyn>) string",
    "strings.quote(string) string",
    "list<string>.join() string",
    "list<string>.join(string) string",
    *(f"{sign}({name},{name}) bool" for sign in COMPARISONS for name in _ORDERED_TYPES),
    *(f"{sign}({a},{b}) bool" for sign in COMPARISONS for a in _NUMBERS for b in _NUMBERS if a != b),
)
