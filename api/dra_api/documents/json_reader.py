"""Reads JSON: with msgspec when it is one unremarkable value, else with the standard library."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from dra_api.documents.source import MAX_DEPTH, Source, Steps

_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_SPACE = re.compile(r"\s*")
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]|\\.)*+"|[\[\]{}]')
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")


class _Repeated(dict[str, Any]):
    """An object that gave `key` two different values."""

    key: str


def parse_json(source: Source, *, lazy_items: bool) -> list[tuple[Any, list[Steps]]]:
    """Each value, with the keys in it that were given two different values.

    With `lazy_items`, the entries of a list's `items` may be left as `msgspec.Raw` for `parse_item`, so that
    a large dump is never in memory as dictionaries all at once. Raises ValueError if this is not JSON.
    """
    _check_depth(source)
    try:
        value = _outline(source.data) if lazy_items else msgspec.json.decode(source.data)
        if _lost_no_key(source.data, value):
            return [(value, [])]
    except msgspec.DecodeError:
        pass
    except RecursionError as error:
        raise source.too_deep(1) from error
    return list(_parse_carefully(source.data.decode()))


def parse_item(raw: msgspec.Raw) -> tuple[Any, list[Steps]]:
    data = bytes(raw)
    try:
        value = msgspec.json.decode(data)
        if _lost_no_key(data, value):
            return value, []
    except msgspec.DecodeError:  # A number out of range.
        pass
    return next(_parse_carefully(data.decode()))


def json_line(source: Source, number: int, steps: Steps) -> int:
    """The line of a value, or of the nearest value around it that exists."""
    text = source.data.decode()
    decode = json.JSONDecoder(object_pairs_hook=len).raw_decode  # Keeps nothing of what is skipped.

    def next_value(position: int) -> int:
        return _skip(_BETWEEN_VALUES, text, position)

    def skip_values(position: int, count: int) -> int:
        for _ in range(count):
            position = next_value(decode(text, position)[1])
        return position

    found = position = skip_values(next_value(0), number)
    for step in steps:
        if isinstance(step, int):
            found = position = skip_values(next_value(position + 1), step)
            continue
        cursor, before = next_value(position + 1), position
        while text[before] == "{" and text[cursor] != "}":
            if decode(text, cursor)[0] == step:
                found, position = cursor, skip_values(cursor, 1)
            cursor = skip_values(cursor, 2)
        if position == before:
            break
    return text.count("\n", 0, found) + 1


def _outline(data: bytes) -> Any:
    fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    return {
        key: msgspec.json.decode(raw, type=list[msgspec.Raw] if key == "items" else Any)
        for key, raw in fields.items()
    }


def _lost_no_key(data: bytes, value: Any) -> bool:
    """msgspec drops a repeated key silently, but its colon goes with it."""
    return data.count(b":") == msgspec.json.encode(value).count(b":")


def _check_depth(source: Source) -> None:
    # Each round strips the innermost pairs. Only brackets inside strings, or deep nesting, leave a rest.
    brackets = source.data.translate(_ONE_KIND_OF_BRACKET, _ALL_BUT_BRACKETS)
    for _ in range(MAX_DEPTH // 2):
        brackets = brackets.replace(b"[]", b"")
    if b"[" * (MAX_DEPTH // 2) not in brackets:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(source.data):
        depth += (token[0] in b"[{") - (token[0] in b"]}")
        if depth > MAX_DEPTH:
            raise source.too_deep(source.data.count(b"\n", 0, token.start()) + 1)


def _parse_carefully(text: str) -> Iterator[tuple[Any, list[Steps]]]:
    decode = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_refuse).raw_decode
    position = _skip(_SPACE, text, 0)
    while position < len(text):
        value, end = decode(text, position)
        yield value, list(_repeated_keys(value, ()))
        position = _skip(_SPACE, text, end)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        for key, value in pairs:
            if result[key] != value:
                repeated = _Repeated(result)
                repeated.key = key
                return repeated
    return result


def _repeated_keys(value: Any, steps: Steps) -> Iterator[Steps]:
    if isinstance(value, _Repeated):
        yield (*steps, value.key)
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _repeated_keys(child, (*steps, step))


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
