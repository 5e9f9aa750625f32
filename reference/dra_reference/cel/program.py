"""Compiles an expression and runs it on a device."""

import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from dra_api.errors import InputError
from dra_api.types import Attribute, Device
from dra_reference.cel import library, quantities
from dra_reference.cel.environments import CHECKER, RUNTIME
from dra_reference.cel.errors import CompileError, EvaluationError
from dra_reference.cel.messages import Envelope
from dra_reference.cel.paths import trace
from dra_reference.cel.reads import Name, spellings
from dra_reference.cel.sizes import MAX_TURNS, check_sizes

T = TypeVar("T")

MAX_EXPRESSION_BYTES = 10240
_TOO_DEEP = "it is nested more than 32 levels deep; split it into several selectors"
_QUOTED_PLUS = re.compile(r'string: ".*\+')
_FIELD_OF_TYPE = {"INT": "int", "BOOL": "bool", "STRING": "string"}

# The runtime calls back into Python while it holds locks of its own, so let one thread in at a time.
_LOCK = threading.Lock()


class Program:
    def __init__(self, expression: str, *, is_selector: bool = True) -> None:
        if len(expression.encode(errors="replace")) > MAX_EXPRESSION_BYTES:
            raise CompileError(f"the expression is longer than {MAX_EXPRESSION_BYTES} bytes; split it")
        try:
            with _LOCK:
                checked = CHECKER.compile(expression)
                if is_selector and (result := checked.return_type().name()) not in ("BOOL", "DYN"):
                    raise CompileError(f"a selector must give a bool, not {result.lower()}")
                envelope = Envelope.FromString(checked.serialize())
                check_sizes(envelope.checked.expr)
                self._quotes_plus = not is_selector and bool(_QUOTED_PLUS.search(str(envelope.checked.expr)))
                self.reads, self.literals = trace(envelope.checked.expr)
                self._runnable = RUNTIME.deserialize(envelope.SerializeToString())
        except (DecodeError, RecursionError):
            raise CompileError(_TOO_DEEP) from None
        except RuntimeError as error:
            raise CompileError(_plain(str(error))) from None

    def run(self, driver: str, device: Device) -> bool:
        kind, value = self._evaluate(driver, device)
        if kind != "BOOL":
            raise EvaluationError(f"got {kind.lower()}, not a bool")
        return bool(value)

    def derive(self, driver: str, device: Device) -> Attribute:
        kind, value = self._evaluate(driver, device)
        is_list = kind.startswith("LIST")
        with _LOCK:
            items = [(each.type().name(), each.value()) for each in value] if is_list else [(kind, value)]
        typed = [_as_field(*item) for item in items]
        fields = {field for field, _ in typed} or {"string"}
        if len(fields) > 1:
            raise EvaluationError(f"got a list that mixes {' and '.join(sorted(fields))}")
        field, values = fields.pop(), tuple(each for _, each in typed)
        if field == "version" and self._may_lose_build(driver, device):
            raise EvaluationError(
                "a derived version cannot carry build metadata (+...) here; derive a string"
            )
        content: dict[str, Any] = {f"{field}s": values} if is_list else {field: values[0]}
        return Attribute(**content)

    def _may_lose_build(self, driver: str, device: Device) -> bool:
        """Constraints tell 1.0.0+a from 1.0.0+b. CEL does not, so its versions are kept without that part."""
        keys = device.attributes if self.reads.everything else spellings(self.reads.attributes, driver)
        read = (device.attributes.get(key) for key in keys if key.rpartition("/")[2] not in self.literals)
        return self._quotes_plus or any("+" in repr(each) for each in read)

    def _evaluate(self, driver: str, device: Device) -> tuple[str, Any]:
        try:
            variables = self._variables(driver, device)
            with _LOCK:
                result = self._runnable.eval(data=variables)
                kind, value = result.type().name(), result.value()
        except (RuntimeError, ValueError, InputError) as error:
            raise EvaluationError(_plain(str(error))) from None
        # An error comes back as a value, and a truthy one.
        if kind == "ERROR":
            raise EvaluationError(_plain(value))
        return kind, value

    def _variables(self, driver: str, device: Device) -> dict[str, Any]:
        def table(entries: Mapping[str, T], names: tuple[Name, ...], convert: Callable[[T], Any]) -> Any:
            domains: dict[str, dict[str, Any]] = {}
            for key in entries if self.reads.everything else spellings(names, driver):
                if key in entries:
                    domain, _, name = key.rpartition("/")
                    domains.setdefault(domain or driver, {})[name] = convert(entries[key])
            return domains

        fields = {
            "driver": driver,
            "allowMultipleAllocations": device.allow_multiple_allocations,
            "attributes": table(device.attributes, self.reads.attributes, _attribute_value),
            "capacity": table(device.capacity, self.reads.capacities, lambda c: quantities.capacity(c.value)),
        }
        return {"device": fields, **{f"device.{name}": value for name, value in fields.items()}}


def _as_field(kind: str, value: Any) -> tuple[str, Any]:
    """The field of an attribute that holds such a value, and the value."""
    if kind in _FIELD_OF_TYPE:
        return _FIELD_OF_TYPE[kind], value
    if (name := getattr(value, "kind", kind)) == "Semver":
        return "version", value.text
    raise EvaluationError(f"got {name.lower()}, not an int, bool, string or version, or a list of those")


def _attribute_value(attribute: Attribute) -> Any:
    if attribute.version is not None:
        return library.semver(attribute.version)
    for value in (attribute.int, attribute.bool, attribute.string):
        if value is not None:
            return value
    if elements := attribute.elements:
        return [_attribute_value(each) for each in elements]
    raise ValueError("an attribute has no value of a known type")


def _plain(message: str) -> str:
    """The runtime's first complaint on one line, without its status codes."""
    message = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$| \(in container ''\)", "", message.partition("\n")[0])
    message = re.sub(r"^ERROR: <input>:(\d+):(\d+): (.*)", r"\3 (at \1:\2)", message)
    message = re.sub(r'^Key not found in map : "(.*)"', r"no such key: \1", message)
    message = re.sub(r".*recursion limit exceeded.*", _TOO_DEEP, message)
    return message.replace("Iteration budget exceeded", f"its loops take more than {MAX_TURNS:,} turns")
