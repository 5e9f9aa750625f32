"""The two CEL environments: one checks types, the other runs.

The checker knows Quantity and Semver as types of their own. The runtime picks an overload by the kind of a
value alone, so there both are one message, and all lists are alike.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cel_expr_python import cel

from dra_reference.cel.library import BUILT_IN, COMPARISONS, FUNCTIONS, INTERNAL
from dra_reference.cel.messages import ORDERED

_EXTENSIONS = ("bindings", "lists", "optional", "sets", "two-var-comprehensions")
_SIGNATURE = re.compile(r"(?:(?!strings\.|cel\.)([\w<>]+)\.)?(.+)\((.*)\) (.+)")


def _checked_type(name: str) -> Any:
    if name.startswith("list<"):
        return cel.Type.List(_checked_type(name[5:-1]))
    return cel.Type.AbstractType(name) if name[0].isupper() else getattr(cel.Type, name.upper())


def _runtime_type(name: str) -> Any:
    if name.startswith("list<"):
        return cel.Type.LIST
    return cel.Type(ORDERED) if name[0].isupper() else _checked_type(name)


def _declare(functions: Mapping[str, Callable[..., Any] | None], *, runtime: bool) -> list[Any]:
    to_type = _runtime_type if runtime else _checked_type
    overloads: dict[str, dict[str, Any]] = defaultdict(dict)
    for signature, function in functions.items():
        target, name, args, result = _SIGNATURE.findall(signature)[0]
        parameters = [to_type(each) for each in (target, *args.split(",")) if each]
        returns = cel.Type.DYN if runtime else to_type(result)
        key = " ".join([name, *(each.name() for each in parameters)]) if runtime else signature
        body = {"impl": function} if runtime and function else {}
        overloads[name][key] = cel.Overload(key, returns, parameters, bool(target), **body)
    return [cel.FunctionDecl(name, list(each.values())) for name, each in overloads.items()]


def _config(extensions: Iterable[str], **more: object) -> Any:
    return cel.NewEnvConfigFromYaml(json.dumps({"extensions": [{"name": e} for e in extensions], **more}))


def _table(value: Any) -> Any:
    return cel.Type.Map(cel.Type.STRING, cel.Type.Map(cel.Type.STRING, value))


_FIELDS = {
    "device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
    "device.driver": cel.Type.STRING,
    "device.allowMultipleAllocations": cel.Type.BOOL,
    "device.attributes": _table(cel.Type.DYN),
}

CHECKER = cel.NewEnv(
    config=_config(_EXTENSIONS, stdlib={"exclude_functions": [{"name": name} for name in COMPARISONS]}),
    variables={**_FIELDS, "device.capacity": _table(_checked_type("Quantity"))},
    functions=_declare(dict.fromkeys([*FUNCTIONS, *BUILT_IN]), runtime=False),
)
RUNTIME = cel.NewEnv(
    config=_config([*_EXTENSIONS, "strings"]),
    variables={**_FIELDS, "device.capacity": _table(cel.Type.DYN)},
    functions=_declare(FUNCTIONS | INTERNAL, runtime=True),
)
