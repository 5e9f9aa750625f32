"""Follows the paths that an expression takes into `device`, such as `attributes`, a domain, a name.

That tells what the selector reads, and finds the places that `rewrites` must change.
"""

from collections.abc import Mapping

from dra_reference.cel.errors import CompileError
from dra_reference.cel.messages import Expr, is_binding, kind_of, operands
from dra_reference.cel.reads import OWN_DOMAIN, Reads
from dra_reference.cel.rewrites import Rewriter

Path = tuple[str, ...]
Scope = Mapping[str, Path | None]

_TABLES = ("attributes", "capacity")
_FIELDS = ("driver", *_TABLES, "allowMultipleAllocations")
_OPTIONAL_LOOKUPS = ("_[?_]", "_?._")


def trace(root: Expr) -> Reads:
    tracer = _Tracer()
    tracer.read(root, {"device": (), **{f"device.{field}": (field,) for field in _FIELDS}})
    paths = sorted(path for path in tracer.paths if not path or path[0] in _TABLES)
    if any(len(path) < 3 for path in paths):
        return Reads(everything=True)
    attributes, capacities = (tuple((p[1], p[2]) for p in paths if p[0] == table) for table in _TABLES)
    return Reads(attributes, capacities)


class _Tracer:
    def __init__(self) -> None:
        self.paths: set[Path] = set()
        self._rewrite = Rewriter()

    def read(self, expr: Expr, scope: Scope) -> None:
        """The value of `expr` is used, so all that lies under its path is read."""
        if (path := self._follow(expr, scope)) is not None:
            self.paths.add(path[:3])

    def _follow(self, expr: Expr, scope: Scope) -> Path | None:
        """The path that `expr` stands for. If it stands for none, its parts are recorded as read."""
        kind = kind_of(expr)
        if kind == "ident":
            return scope.get(expr.ident.name)
        if kind == "select":
            return self._look_up(expr, expr.select.operand, expr.select.field, scope)
        if kind == "call" and expr.call.function in ("_[_]", *_OPTIONAL_LOOKUPS):
            container, key = expr.call.args
            return self._look_up(expr, container, self._key(key, scope), scope)
        if kind == "call" and expr.call.function == "@in":
            name, path = self._key(expr.call.args[0], scope), self._follow(expr.call.args[1], scope)
            if path is not None:
                self.paths.add((*path, name) if name and len(path) == 2 else path[:3])
        elif kind == "call" and expr.call.function == "_==_" and kind_of(expr.call.args[1]) == "constant":
            if (path := self._follow(expr.call.args[0], scope)) is not None:
                self.paths.add(path[:3])
                if len(path) == 3 and path[0] == "attributes":
                    self._rewrite.refuse_version(expr)
        elif kind == "loop":
            self._read_loop(expr.loop, scope)
        else:
            for operand in operands(expr):
                self.read(operand, scope)
            self._rewrite.expand(expr)
        return None

    def _key(self, expr: Expr, scope: Scope) -> str | None:
        """The key, if it is known before the selector runs."""
        if kind_of(expr) == "constant":
            return str(expr.constant.string) or None
        path = self._follow(expr, scope)
        if path is not None:
            self.paths.add(path[:3])
        return OWN_DOMAIN if path == ("driver",) else None

    def _look_up(self, expr: Expr, container: Expr, key: str | None, scope: Scope) -> Path | None:
        path = self._follow(container, scope)
        if path is None:
            return None
        if not path and key and key not in _FIELDS:
            raise CompileError(f"a device has no field {key!r}, only {', '.join(_FIELDS)}")
        is_domain = len(path) == 1 and path[0] in _TABLES
        if is_domain:
            self._rewrite.default_to_empty(expr)
        if key is None or (key == OWN_DOMAIN and not is_domain):
            self.paths.add(path[:3])
            return None
        return (*path, key)

    def _read_loop(self, loop: Expr, scope: Scope) -> None:
        if is_binding(loop):
            self.read(loop.result, {**scope, loop.accumulator: self._follow(loop.initial, scope)})
            return
        inner = {**scope, loop.variable: None, loop.second_variable: None, loop.accumulator: None}
        for part in (loop.range, loop.initial):
            self.read(part, scope)
        for part in (loop.condition, loop.step, loop.result):
            self.read(part, inner)
