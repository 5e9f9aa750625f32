"""Builds JSON values from libyaml's events.

PyYAML's composer recurses in C without bound, and its nodes take several times the memory of their values.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import yaml

from dra_api.documents.limits import MAX_ALIASED_VALUES, MAX_DEPTH, MAX_VALUES_PER_ALIAS, TOO_DEEP, depth_of
from dra_api.documents.source import NOT_UNICODE, UNDECODABLE, Source, Steps
from dra_api.documents.yaml_scalars import resolve

_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}
_TEMPLATE_HINT = "if this is a Helm template, render it first with `helm template`"


def parse_yaml(source: Source) -> Iterator[tuple[Any, list[Steps]]]:
    """Each document, with the keys in it that were given two different values."""
    try:
        yield from _Builder(source).documents()
    except yaml.MarkedYAMLError as error:
        raise source.error(*_syntax_fault(source, error)) from error
    except yaml.reader.ReaderError as error:
        raise source.error(source.line_at(error.position), f"not YAML or JSON: {error.reason}") from error


def is_yaml(source: Source) -> bool:
    """Checks the syntax alone, which is many times quicker than building the values."""
    try:
        return bool(yaml.CBaseLoader(source.data).raw_parse())
    except yaml.YAMLError:
        return False


def yaml_line(source: Source, number: int, steps: Steps) -> int:
    """The line of a value in a document, or of the nearest value around it that is written out."""
    builder = _Builder(source, sought=steps)
    next(itertools.islice(builder.documents(), number, None))
    return builder.sought_line


class _Builder:
    def __init__(self, source: Source, sought: Steps = ()) -> None:
        self.sought_line = 1
        self._sought = sought
        self._source = source
        self._next: Any = yaml.CBaseLoader(source.data).get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """Each with its number of values and its depth."""
        self._repeated: list[Steps] = []
        self._values = self._aliased_values = 0

    def documents(self) -> Iterator[tuple[Any, list[Steps]]]:
        for event in iter(self._next, None):
            if isinstance(event, yaml.NodeEvent):
                self._anchors, self._repeated = {}, []
                yield self._value(event, (), event), self._repeated

    def _value(self, event: Any, steps: Steps, label: Any = None) -> Any:
        """`label` is the event whose line stands for the value: in a mapping, its key."""
        if label and steps == self._sought[: len(steps)]:
            self.sought_line = label.start_mark.line + 1
        if type(event) is yaml.AliasEvent:
            return self._aliased(event, steps)
        before, self._values = self._values, self._values + 1
        if type(event) is yaml.ScalarEvent:
            value = self._scalar(event)
        elif len(steps) >= MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        elif type(event) is yaml.MappingStartEvent:
            value = self._mapping(steps)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, (*steps, len(value)), item))
        if event.anchor:
            size = self._values - before
            self._anchors[event.anchor] = value, size, depth_of(value) if size <= MAX_VALUES_PER_ALIAS else 0
        return value

    def _scalar(self, event: Any) -> Any:
        if UNDECODABLE in event.value:
            raise self._error(event, NOT_UNICODE)
        try:
            is_plain = event.tag in _RESOLVED_TAGS or not (event.style or event.tag)
            return resolve(event.value) if is_plain else event.value
        except ValueError as error:
            raise self._error(event, str(error)) from error

    def _mapping(self, steps: Steps) -> dict[str, Any]:
        result: dict[str, Any] = {}
        written: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, steps)
            value = self._value(self._next(), (*steps, key), event)
            if key != "<<":
                if written.setdefault(key, value) != value:
                    self._repeated.append((*steps, key))
                result[key] = value
                continue
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise self._error(event, "<< takes a mapping or a list of mappings")
                result |= merged  # As in kubectl, a merge also overrides the keys above it.
        return result

    def _key(self, event: Any, steps: Steps) -> str:
        key = self._value(event, (*steps, ""))
        if type(key) is str:
            return key
        if key is None:
            raise self._error(
                event, 'an unquoted null cannot be a key, and kubectl refuses it; write "null":'
            )
        if isinstance(key, dict | list):
            raise self._error(event, f"a key must be plain text; {_TEMPLATE_HINT}")
        return str(key).lower()

    def _aliased(self, event: Any, steps: Steps) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"*{event.anchor} names no finished anchor above it in this document")
        value, size, depth = self._anchors[event.anchor]
        self._values += size
        self._aliased_values += size
        if size > MAX_VALUES_PER_ALIAS or self._aliased_values > MAX_ALIASED_VALUES:
            limits = f"{MAX_VALUES_PER_ALIAS:,} values each and {MAX_ALIASED_VALUES:,} in all"
            raise self._error(event, f"aliases expand past the limit of {limits}; use fewer")
        if len(steps) + depth > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        return value

    def _error(self, event: Any, message: str) -> Exception:
        return self._source.error(event.start_mark.line + 1, message)


def _syntax_fault(source: Source, error: yaml.MarkedYAMLError) -> tuple[int, str]:
    index = error.problem_mark.line if error.problem_mark else 0
    if "nesting depth" in str(error.problem):  # A limit in recent libyaml, which scans ahead of us.
        return index + 1, TOO_DEEP
    text = b"".join(source.data.split(b"\n", index + 1)[index : index + 1])
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != index:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    if text.lstrip(b" ").startswith(b"\t"):
        message += "; indent with spaces, not tabs"
    elif b"{{" in text:
        message += f"; {_TEMPLATE_HINT}"
    return index + 1, message
