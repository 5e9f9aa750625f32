"""The two CEL environments: one checks types, the other runs.

The checker knows Quantity, Semver, IP and the like as types of their own. The runtime picks an overload by
the kind of a value alone, so there they are one message, and all lists are alike.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cel_expr_python import cel

from dra_reference.cel.library import BUILT_IN, EXPANDED, FUNCTIONS, INTERNAL, REDECLARED
from dra_reference.cel.messages import OPAQUE

_EXTENSIONS = ("bindings", "lists", "optional", "sets", "two-var-comprehensions")
_SIGNATURE = re.compile(r"(?:([A-Z]\w+|string|dyn|list<.*>)\.)?(.+)\((.*)\) (.+)")


def _runtime_type(name: str) -> Any:
    return cel.Type(OPAQUE) if name[0].isupper() else getattr(cel.Type, name.partition("<")[0].upper())


def _implement(functions: Mapping[str, Callable[..., Any]]) -> list[Any]:
    overloads: dict[str, dict[str, Any]] = defaultdict(dict)
    for signature, function in functions.items():
        target, name, args, _ = _SIGNATURE.findall(signature)[0]
        parameters = [_runtime_type(each) for each in (target, *args.split(",")) if each]
        key = " ".join([name, *(each.name() for each in parameters)])
        overloads[name][key] = cel.Overload(key, cel.Type.DYN, parameters, bool(target), function)
    return [cel.FunctionDecl(name, list(each.values())) for name, each in overloads.items()]


def _declare(signatures: Iterable[str]) -> list[object]:
    overloads: dict[str, list[object]] = defaultdict(list)
    for signature in signatures:
        target, name, args, result = _SIGNATURE.findall(signature)[0]
        escaped = re.sub(r"[.<>]", r"\\\g<0>", name)
        declared = f"{target}.{escaped}({args})".removeprefix(".")
        overloads[name].append({"signature": declared, "return": result})
    return [{"name": name, "overloads": each} for name, each in overloads.items()]


def _config(extensions: Iterable[str], **more: object) -> Any:
    stdlib = {"exclude_functions": [{"name": name} for name in REDECLARED]}
    config = {"extensions": [{"name": name} for name in extensions], "stdlib": stdlib, **more}
    return cel.NewEnvConfigFromYaml(json.dumps(config))


def _table(value: Any) -> Any:
    return cel.Type.Map(cel.Type.STRING, cel.Type.Map(cel.Type.STRING, value))


_FIELDS = {
    "device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
    "device.driver": cel.Type.STRING,
    "device.allowMultipleAllocations": cel.Type.BOOL,
    "device.attributes": _table(cel.Type.DYN),
}

CHECKER = cel.NewEnv(
    config=_config(_EXTENSIONS, functions=_declare([*FUNCTIONS, *EXPANDED, *BUILT_IN])),
    variables={**_FIELDS, "device.capacity": _table(cel.Type.AbstractType("Quantity"))},
)
RUNTIME = cel.NewEnv(
    config=_config([*_EXTENSIONS, "strings"]),
    variables={**_FIELDS, "device.capacity": _table(cel.Type.DYN)},
    functions=_implement(FUNCTIONS | INTERNAL),
)
