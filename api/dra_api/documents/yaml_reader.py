"""Builds JSON values from libyaml's events.

PyYAML's own loader recurses without bound, expands aliases without bound and reads scalars differently
from kubectl, so only its parser is used.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import yaml

from dra_api.documents.source import MAX_ALIASED_VALUES, MAX_DEPTH, MAX_VALUES_PER_ALIAS, Source, Steps
from dra_api.documents.yaml_scalars import as_key, resolve
from dra_api.errors import InputError

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}
_MERGE = "<<"
_TEMPLATE_HINT = "if this is a Helm template, render it first with `helm template`"


@dataclasses.dataclass(slots=True)
class _Node:
    value: Any
    anchor: str | None = None
    size: int = 1
    height: int = 0
    key: str | None = None
    """In a mapping that is being built, the key whose value comes next."""
    merged: frozenset[str] = frozenset()

    @property
    def next_step(self) -> str | int:
        return len(self.value) if isinstance(self.value, list) else self.key or ""


def parse_yaml(source: Source) -> Iterator[tuple[Any, list[Steps]]]:
    """Each document, with the keys in it that were given two different values."""
    try:
        yield from _Builder(source).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from error
    except yaml.reader.ReaderError as error:
        line = source.data.count(b"\n", 0, error.position) + 1
        raise source.error(line, f"not YAML or JSON: {error.reason}") from error


def yaml_line(source: Source, number: int, steps: Steps) -> int:
    """The line of a value in a document, or of the nearest value around it that is written out."""
    builder = _Builder(source, sought=steps)
    for index, _ in enumerate(builder.documents()):
        if index == number:
            break
    return builder.sought_line


class _Builder:
    def __init__(self, source: Source, sought: Steps | None = None) -> None:
        self.sought_line = 1
        self._sought = sought
        self._source = source
        self._open: list[_Node] = []
        self._anchors: dict[str, _Node] = {}
        self._repeated: list[Steps] = []
        self._aliased_values = 0

    def documents(self) -> Iterator[tuple[Any, list[Steps]]]:
        for event in iter(_Parser(self._source.data).get_event, None):
            kind = type(event)
            if self._sought is not None and isinstance(event, yaml.NodeEvent):
                self._note_line(event)
            if kind is yaml.ScalarEvent:
                node = _Node(self._scalar(event), event.anchor)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._check_depth(1, event)
                self._open.append(_Node({} if kind is yaml.MappingStartEvent else [], event.anchor, height=1))
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node = self._open.pop()
            elif kind is yaml.AliasEvent:
                node = self._aliased(event)
            else:
                continue
            if node.anchor:
                self._anchors[node.anchor] = node
            if self._open:
                self._add(node, event)
            else:
                yield node.value, self._repeated
                self._anchors, self._repeated = {}, []

    def _scalar(self, event: Any) -> Any:
        if event.tag in _RESOLVED_TAGS or not (event.style or event.tag):
            try:
                return resolve(event.value)
            except ValueError as error:
                raise self._error(event, str(error)) from error
        return event.value

    def _aliased(self, event: Any) -> _Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            raise self._error(event, f"*{event.anchor} names no finished anchor above it in this document")
        self._aliased_values += node.size
        if node.size > MAX_VALUES_PER_ALIAS or self._aliased_values > MAX_ALIASED_VALUES:
            limits = f"{MAX_VALUES_PER_ALIAS:,} values each and {MAX_ALIASED_VALUES:,} in all"
            raise self._error(event, f"aliases expand past the limit of {limits}; use fewer")
        self._check_depth(node.height, event)
        return node

    def _add(self, node: _Node, event: Any) -> None:
        parent = self._open[-1]
        parent.size += node.size
        if node.height >= parent.height:
            parent.height = node.height + 1
        if type(parent.value) is list:
            parent.value.append(node.value)
        elif parent.key is None:
            parent.key = node.value if type(node.value) is str else self._key(node, event)
        else:
            if parent.key == _MERGE:
                self._merge(parent, node.value, event)
            else:
                if parent.key in parent.value:
                    self._overwriting(parent, node.value)
                parent.value[parent.key] = node.value
            parent.key = None

    def _key(self, node: _Node, event: Any) -> str:
        if node.value is None:
            raise self._error(
                event, 'an unquoted null cannot be a key, and kubectl refuses it; write "null":'
            )
        if node.height:
            raise self._error(event, f"a key must be plain text; {_TEMPLATE_HINT}")
        return as_key(node.value)

    def _overwriting(self, parent: _Node, value: Any) -> None:
        if parent.key not in parent.merged and parent.value[parent.key] != value:
            self._repeated.append(tuple(each.next_step for each in self._open))

    def _merge(self, parent: _Node, value: Any, event: Any) -> None:
        # As in kubectl, a merge also overrides the keys above it.
        for mapping in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(mapping, dict):
                raise self._error(event, "<< takes a mapping or a list of mappings")
            parent.value.update(mapping)
            parent.merged = parent.merged.union(mapping)

    def _note_line(self, event: Any) -> None:
        steps = [each.next_step for each in self._open]
        if self._open and isinstance(self._open[-1].value, dict):
            if self._open[-1].key is not None or not isinstance(event, yaml.ScalarEvent):
                return
            steps[-1] = as_key(self._scalar(event))
        if self._sought is not None and tuple(steps) == self._sought[: len(steps)]:
            self.sought_line = event.start_mark.line + 1

    def _check_depth(self, height: int, event: Any) -> None:
        if len(self._open) + height > MAX_DEPTH:
            raise self._source.too_deep(event.start_mark.line + 1)

    def _error(self, event: Any, message: str) -> InputError:
        return self._source.error(event.start_mark.line + 1, message)


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> InputError:
    index = error.problem_mark.line if error.problem_mark else 0
    if "nesting depth" in str(error.problem):  # A limit in recent libyaml, which scans ahead of us.
        return source.too_deep(index + 1)
    text = b"".join(source.data.split(b"\n", index + 1)[index : index + 1])
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != index:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    if text.lstrip(b" ").startswith(b"\t"):
        message += "; indent with spaces, not tabs"
    elif b"{{" in text:
        message += f"; {_TEMPLATE_HINT}"
    return source.error(index + 1, message)
