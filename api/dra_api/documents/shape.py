"""Finds where a value departs from a msgspec type, and says so in the words of the file."""

import difflib
import enum
import json
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import PurePath
from typing import Annotated, Any, Literal

import msgspec

from dra_api.documents.source import Steps
from dra_api.errors import DraError

Hint = Callable[[type, str], str | None]
"""Given a struct and a field that it lacks, a better explanation than "unknown field", if there is one."""

_WORDS = {
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`object`": "a mapping",
    "`array`": "a list",
    "`null`": "nothing",
}


class Mismatch(Exception):
    def __init__(self, steps: Steps, message: str) -> None:
        super().__init__(steps, message)
        self.steps = steps
        self.message = message


def build(value: Any, annotation: Any) -> Any:
    """`msgspec.convert`, which also makes paths from text."""
    return msgspec.convert(value, annotation, dec_hook=_build_path)


def conform(value: Any, annotation: Any, hint: Hint | None = None, steps: Steps = ()) -> Any:
    """`value` without null fields, which Kubernetes reads as absent. Raises Mismatch at a fault."""
    shape = _shape_for(value, annotation)
    arguments = typing.get_args(shape)
    if isinstance(value, dict) and _is_struct(shape):
        value = _conform_struct(value, shape, hint, steps)
    elif isinstance(value, dict) and len(arguments) == 2 and _is_mapping(shape):
        value = {key: conform(each, arguments[1], hint, (*steps, key)) for key, each in value.items()}
    elif isinstance(value, list) and _is_sequence(shape):
        value = [conform(each, arguments[0], hint, (*steps, index)) for index, each in enumerate(value)]
    try:
        build(value, annotation)
    except (msgspec.ValidationError, DraError) as error:
        raise Mismatch(steps, _explain(value, annotation, str(error))) from None
    return value


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    return (
        f"did you mean {by_lower[close[0]]}?" if close else f"expected one of {', '.join(by_lower.values())}"
    )


def _conform_struct(value: dict[str, Any], struct: Any, hint: Hint | None, steps: Steps) -> dict[str, Any]:
    fields, tag_field = _fields(struct), struct.__struct_config__.tag_field
    # A file of a newer format is refused for its version, not for the first field that is new.
    for key in ("apiVersion", "schemaVersion", "version"):
        if key in fields and value.get(key) is not None:
            conform(value[key], fields[key].type, hint, (*steps, key))
    for key in value:
        if key not in fields and key != tag_field:
            message = (hint and hint(struct, key)) or f"unknown field; {suggestion(key, fields)}"
            raise Mismatch((*steps, key), message)
    result = {tag_field: value[tag_field]} if tag_field in value else {}
    for key, field in fields.items():
        if value.get(key) is not None or (key in value and _allows_none(field.type)):
            result[key] = conform(value[key], field.type, hint, (*steps, key))
        elif field.required:
            raise Mismatch((*steps, key), "required, but missing")
    return result


def _explain(value: Any, annotation: Any, problem: str) -> str:
    members = _members(annotation)
    shown = json.dumps(value, ensure_ascii=False)[:80] if not isinstance(value, dict | list) else None
    if choices := [choice for member in members for choice in _choices(member)]:
        remedy = suggestion(str(value), map(str, choices))
        quote = ", in quotes" if not isinstance(value, str) and isinstance(choices[0], str) else ""
        return f"{shown or 'this'} is not supported; {remedy.rstrip('?') + quote if quote else remedy}"
    if "matching regex" in problem and (description := _description(annotation)):
        return f"expected {description}, got {shown}"
    if not problem.startswith("Expected `"):
        return problem
    problem = problem.replace(" | null`", "`").replace(" | ", "` or `")
    for name, word in _WORDS.items():
        problem = problem.replace(name, word)
    expected, got, _ = problem.replace("Expected", "expected", 1).partition(", got ")
    if got and shown and value is not None:
        return f"{expected}, got {shown}" + ("; put it in quotes" if str in members else "")
    return problem.replace("Expected", "expected", 1)


def _shape_for(value: Any, annotation: Any) -> Any:
    """The member of a union that `value` is meant to be."""
    for member in _members(annotation):
        if isinstance(value, dict) and _is_struct(member):
            config = member.__struct_config__
            if config.tag_field is None or value.get(config.tag_field, config.tag) == config.tag:
                return member
        elif _is_mapping(member) if isinstance(value, dict) else _is_sequence(member):
            return member
    return Any


def _members(annotation: Any) -> list[Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _members(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [member for argument in arguments for member in _members(argument)]
    return [annotation]


def _description(annotation: Any) -> str | None:
    if isinstance(annotation, msgspec.Meta):
        return annotation.description
    return next(filter(None, map(_description, typing.get_args(annotation))), None)


def _choices(member: Any) -> tuple[Any, ...]:
    if isinstance(member, enum.EnumMeta):
        return tuple(each.value for each in typing.cast(Any, member))
    return typing.get_args(member) if typing.get_origin(member) is Literal else ()


def _allows_none(annotation: Any) -> bool:
    return any(member in (Any, type(None)) for member in _members(annotation))


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, msgspec.Struct)


def _is_mapping(shape: Any) -> bool:
    origin = typing.get_origin(shape)
    return isinstance(origin, type) and issubclass(origin, Mapping)


def _is_sequence(shape: Any) -> bool:
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if origin is tuple:
        return arguments[1:] == (...,)
    return isinstance(origin, type) and len(arguments) == 1


@cache
def _fields(struct: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(struct)}


def _build_path(wanted: type, value: Any) -> Any:
    if issubclass(wanted, PurePath) and isinstance(value, str):
        return wanted(value)
    raise TypeError(f"expected a {wanted.__name__.lower()}")
