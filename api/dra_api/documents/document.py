"""A parsed value that can still say where it came from. Lines are looked up only for an error."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from dra_api.documents.json_reader import json_line, parse_item, parse_json
from dra_api.documents.shape import Hint, Mismatch, conform
from dra_api.documents.source import Source, Steps
from dra_api.errors import InputError

_LOOKS_LIKE_JSON = re.compile(rb"\s*[{\[]")
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
# Past this size, a second try as YAML would keep the user waiting for the same syntax error.
_MAX_FLOW_YAML_BYTES = 8 * 2**20


@dataclasses.dataclass(frozen=True)
class Document:
    value: Any
    source: Source
    find_line: Callable[[Source, int, Steps], int]
    number: int
    repeated_keys: Sequence[Steps] = ()
    root: Steps = ()
    """Where `value` lies, if it is only a part of the document."""

    def part(self, *steps: str | int) -> "Document":
        value = self.value
        for step in steps:
            value = value[step]
        repeated = [each[len(steps) :] for each in self.repeated_keys if each[: len(steps)] == steps]
        if isinstance(value, msgspec.Raw):
            value, repeated = parse_item(value)
        return dataclasses.replace(self, value=value, repeated_keys=repeated, root=self.root + steps)

    def conformed(self, type: Any, *, subject: str = "", hint: Hint | None = None) -> Any:
        """The value without its null fields, once it is known to fit `type` with no field left over."""
        self.refuse_repeated_keys(subject)
        try:
            return conform(self.value, type, hint)
        except Mismatch as mismatch:
            raise self.error(mismatch.steps, mismatch.message, subject) from None

    def checked(self, strict_type: Any, *, subject: str = "", hint: Hint | None = None) -> dict[str, Any]:
        """Like `conformed`, but fast, for a struct that refuses unknown fields at every level by itself."""
        self.refuse_repeated_keys(subject)
        value: dict[str, Any] = self.value
        try:
            msgspec.convert(value, strict_type)
        except msgspec.ValidationError:
            value = self.conformed(strict_type, subject=subject, hint=hint)
        return value

    def refuse_repeated_keys(self, subject: str = "") -> None:
        for steps in self.repeated_keys:
            raise self.error(
                steps, "given twice with different values; remove one, or add a missing ---", subject
            )

    def place(self, steps: Steps = ()) -> str:
        return f"{self.source.name}:{self.find_line(self.source, self.number, self.root + steps)}"

    def error(self, steps: Steps, message: str, subject: str = "") -> InputError:
        return InputError(": ".join(filter(None, (self.place(steps), subject, _dotted(steps), message))))


def read_documents(source: Source, *, lazy_items: bool = False) -> Iterator[Document]:
    """The documents that are not empty. With `lazy_items`, reach a list's `items` only through `part`."""
    json_error = None
    if _LOOKS_LIKE_JSON.match(source.data):
        try:
            values = parse_json(source, lazy_items=lazy_items)
        except json.JSONDecodeError as error:
            json_error = source.error(error.lineno, f"not valid JSON: {error.msg} (column {error.colno})")
            if len(source.data) > _MAX_FLOW_YAML_BYTES and b"\n---" not in source.data:
                raise json_error from error
        except RecursionError as error:
            raise source.too_deep(1) from error
        except ValueError:
            pass
        else:
            for number, (value, repeated) in enumerate(values):
                yield Document(value, source, json_line, number, repeated)
            return
    from dra_api.documents.yaml_reader import parse_yaml, yaml_line  # JSON need not wait for this import.

    try:
        for number, (value, repeated) in enumerate(parse_yaml(source)):
            if value is not None:
                yield Document(value, source, yaml_line, number, repeated)
    except InputError:
        if json_error and re.match(rb'[\s{\[]*"', source.data) and b"\n---" not in source.data:
            raise json_error from None
        raise


def _dotted(steps: Steps) -> str:
    parts = (
        f".{s}" if isinstance(s, str) and _PLAIN_KEY.fullmatch(s) else f"[{json.dumps(s)}]" for s in steps
    )
    return "".join(parts).removeprefix(".")
