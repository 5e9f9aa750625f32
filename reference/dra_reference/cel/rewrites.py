"""Changes to a checked expression, in place, where Kubernetes' values behave unlike plain CEL's."""

import itertools

from dra_reference.cel.messages import Expr, Expression, kind_of, operands

_UNUSED_IDS = 1_000_000


class Rewriter:
    def __init__(self) -> None:
        self._ids = itertools.count(_UNUSED_IDS)

    def default_to_empty(self, lookup: Expr) -> None:
        """An unknown domain is an empty map: `table[domain]` becomes `table[?domain].orValue({})`."""
        selects = kind_of(lookup) == "select"
        args = (
            [lookup.select.operand, self._constant(string=lookup.select.field)]
            if selects
            else lookup.call.args
        )
        found = self._call("orValue", self._node(map={}), target=self._call("_[?_]", *args))
        if selects and lookup.select.test_only:
            found = self._constant(bool=True)
        elif not selects and lookup.call.function != "_[_]":
            found = self._call("optional.of", found)
        lookup.CopyFrom(found)

    def refuse_version(self, equality: Expr) -> None:
        """`attribute == literal` is an error, rather than false, if the attribute is a version."""
        attribute = equality.call.args[0]
        samples: tuple[Expr, ...] = (
            self._constant(string=""),
            self._constant(int=0),
            self._constant(bool=True),
        )
        samples += (self._node(list={}),)
        plain_types = self._node(list={"elements": [self._call("type", sample) for sample in samples]})
        is_plain = self._call("@in", self._call("type", attribute), plain_types)
        equality.CopyFrom(
            self._call("_?_:_", is_plain, equality, self._call("@versionEqualsLiteral", attribute))
        )

    def expand(self, call: Expr) -> None:
        """Writes a function of `library.EXPANDED` in terms of others, and leaves any other as it is."""
        match call.call.function, operands(call):
            case "optional.unwrap" | "unwrapOpt", [optionals]:
                call.CopyFrom(self._present_values(optionals))
            case "format.named", [name]:
                call.CopyFrom(self._call("first", target=self._call("@formats", name)))
            case "validate", [named, text]:
                call.CopyFrom(self._call("optional.ofNonZeroValue", self._call("@complaints", named, text)))
            case "includes", [one_or_many, wanted]:
                many = self._call("flatten", target=self._node(list={"elements": [one_or_many]}))
                call.CopyFrom(self._call("@in", wanted, many))

    def _present_values(self, optionals: Expr) -> Expr:
        if_present = self._node(list={"elements": [self._name("@each")], "optional_indices": [0]})
        loop = {"variable": "@each", "range": optionals, "condition": self._constant(bool=True)}
        loop |= {"accumulator": "@kept", "initial": self._node(list={}), "result": self._name("@kept")}
        return self._node(loop=loop | {"step": self._call("_+_", self._name("@kept"), if_present)})

    def _name(self, name: str) -> Expr:
        return self._node(ident={"name": name})

    def _call(self, function: str, *args: Expr, target: Expr = None) -> Expr:
        return self._node(call={"function": function, "args": args, "target": target})

    def _constant(self, **value: object) -> Expr:
        return self._node(constant=value)

    def _node(self, **fields: object) -> Expr:
        return Expression(id=next(self._ids), **fields)
