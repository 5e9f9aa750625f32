"""Refuses an expression that could build a huge value.

The runtime limits the turns of loops but not the size of values, and a few nested `cel.bind` calls that each
double a string would exhaust memory. The API server's cost check stops that in claims and classes, but not
in files or custom resources.
"""

import math
from collections.abc import Mapping
from itertools import zip_longest

from dra_reference.cel.errors import CompileError
from dra_reference.cel.messages import Expr, is_binding, kind_of, operands

MAX_SIZE = 2_000_000
MAX_TURNS = 10_000
"""The runtime's own limit on the turns of all loops together."""

Shape = tuple[int, ...]
"""The greatest length at each depth: (3, 64) is up to three strings of up to 64 characters."""

_TABLE = (32, 32, 64)
_DEVICE = {"device": (4, *_TABLE), "device.attributes": _TABLE, "device.capacity": _TABLE}
_PREDICATES = {"_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "_&&_", "_||_", "!_", "@in", "size", "hasValue"}


def check_sizes(root: Expr) -> None:
    _shape(root, _DEVICE)


def _shape(expr: Expr, scope: Mapping[str, Shape]) -> Shape:
    parts = [_shape(operand, scope) for operand in operands(expr)]
    shape: Shape
    match kind_of(expr):
        case "constant":
            shape = (len(expr.constant.string or expr.constant.bytes) or 1,)
        case "ident":
            shape = scope.get(expr.ident.name, (64,))
        case "select":
            shape = _element(parts[0])
        case "call":
            shape = _call_shape(expr.call, parts)
        case "loop":
            shape = _loop_shape(expr.loop, scope)
        case _:
            shape = (len(parts), *_widest(*parts))
    if math.prod(shape) > MAX_SIZE:
        raise CompileError(f"the expression could build a value of over {MAX_SIZE:,} elements; simplify it")
    return shape


def _call_shape(call: Expr, parts: list[Shape]) -> Shape:
    sizes = [math.prod(part) for part in parts]
    match call.function:
        case "_+_":
            return (parts[0][0] + parts[1][0], *_widest(*parts)[1:])
        case "_[_]" | "_[?_]" | "_?._":
            return _element(parts[0])
        case "replace":
            return ((sizes[0] + 1) * (sizes[2] + 1),)
        case "join":
            return (sizes[0] + parts[0][0] * sum(sizes[1:]),)
        case "format" | "string" | "strings.quote":
            return (4 * sum(sizes) + 32,)
        case "split" | "findAll":
            return (sizes[0] + 1, min(sizes[0], 64))
        case "flatten":
            return (math.prod(parts[0][:2]), *parts[0][2:])
        case "lists.range":
            return (max(call.args[0].constant.int, 0) or MAX_TURNS, 1)
        case "cel.@mapInsert":
            return (parts[0][0] + parts[-1][0], *_widest(*parts))
    return (1,) if call.function in _PREDICATES else _widest(*parts)


def _loop_shape(loop: Expr, scope: Mapping[str, Shape]) -> Shape:
    initial = _shape(loop.initial, scope)
    if is_binding(loop):
        return _shape(loop.result, {**scope, loop.accumulator: initial})
    over = _shape(loop.range, scope)
    variables = dict.fromkeys((loop.variable, loop.second_variable), _element(over))
    step = _shape(loop.step, {**scope, **variables, loop.accumulator: initial})
    collects = kind_of(loop.initial) in ("list", "map")
    total = (min(over[0], MAX_TURNS) * step[0], *step[1:]) if collects else step
    return _shape(loop.result, {**scope, loop.accumulator: total})


def _element(shape: Shape) -> Shape:
    return shape[1:] or (1,)


def _widest(*shapes: Shape) -> Shape:
    return tuple(max(lengths) for lengths in zip_longest(*shapes, fillvalue=1)) or (1,)
