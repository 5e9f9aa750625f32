"""Follows the paths that an expression takes into `device`, such as `attributes`, a domain, a name.

That tells what the selector reads, and finds the places that `rewrites` must change.
"""

from collections.abc import Mapping, Sequence, Set

from dra_reference.cel.errors import CompileError
from dra_reference.cel.messages import Expr, is_binding, kind_of, operands
from dra_reference.cel.reads import OWN_DOMAIN, Reads
from dra_reference.cel.rewrites import Rewriter

Path = tuple[str, ...]
Scope = Mapping[str, Path | None]
Literals = Mapping[str, Set[str]]
"""For each attribute that is only ever compared with literals, the strings among those."""

_TABLES = ("attributes", "capacity")
_FIELDS = ("driver", *_TABLES, "allowMultipleAllocations")
_OPTIONAL_LOOKUPS = ("_[?_]", "_?._")


def trace(root: Expr) -> tuple[Reads, Literals]:
    tracer = _Tracer()
    tracer.read(root, {"device": (), **{f"device.{field}": (field,) for field in _FIELDS}})
    paths = sorted(path for path in {*tracer.paths, *tracer.compared} if not path or path[0] in _TABLES)
    if any(len(path) < 3 for path in paths):
        return Reads(everything=True), {}
    attributes, capacities = (tuple((p[1], p[2]) for p in paths if p[0] == table) for table in _TABLES)
    # By the bare name, since `device.driver` and a literal may spell one domain.
    inspected = {path[-1] for path in tracer.paths}
    literals: dict[str, set[str]] = {}
    for (*_, name), strings in tracer.compared.items():
        if name not in inspected:
            literals.setdefault(name, set()).update(strings)
    return Reads(attributes, capacities), literals


class _Tracer:
    def __init__(self) -> None:
        self.paths: set[Path] = set()
        self.compared: dict[Path, set[str]] = {}
        self._rewrite = Rewriter()

    def read(self, expr: Expr, scope: Scope) -> None:
        """The value of `expr` is used, so all that lies under its path is read."""
        if (path := self._follow(expr, scope)) is not None:
            self.paths.add(path[:3])

    def _compare(self, path: Path | None, others: Sequence[Expr]) -> bool:
        """Only its presence matters, and whether it equals one of these constants. True for an attribute."""
        if path and len(path) == 3 and path[0] == "attributes":
            self.compared.setdefault(path, set()).update(each.constant.string for each in others)
            return True
        if path is not None:
            self.paths.add(path[:3])
        return False

    def _follow(self, expr: Expr, scope: Scope) -> Path | None:
        """The path that `expr` stands for. If it stands for none, its parts are recorded as read."""
        kind, function, args = kind_of(expr), expr.call.function, expr.call.args
        if kind == "ident":
            return scope.get(expr.ident.name)
        if kind == "select":
            is_test = expr.select.test_only
            path = self._look_up(expr, expr.select.operand, expr.select.field, scope)
            return None if is_test and self._compare(path, []) else path
        if function in ("_[_]", *_OPTIONAL_LOOKUPS):
            return self._look_up(expr, args[0], self._key(args[1], scope), scope)
        if function == "@in" and _are_constants(args[1]):
            self._compare(self._follow(args[0], scope), args[1].list.elements)
        elif function == "@in":
            name, path = self._key(args[0], scope), self._follow(args[1], scope)
            if path and name and len(path) == 2:
                self._compare((*path, name), [])
            elif path is not None:
                self.paths.add(path[:3])
        elif function in ("_==_", "_!=_") and kind_of(args[1]) == "constant":
            if self._compare(self._follow(args[0], scope), args[1:]) and function == "_==_":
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


def _are_constants(expr: Expr) -> bool:
    return kind_of(expr) == "list" and all(kind_of(each) == "constant" for each in expr.list.elements)
