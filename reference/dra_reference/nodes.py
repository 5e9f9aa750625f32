"""Node selectors, as slices, allocations and node affinity use them."""

import re
from collections.abc import Mapping

import msgspec

from dra_api.types import Allocation, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm
from dra_reference.gates import OPTIONAL_OPERATIONS

_NAME_FIELD = "metadata.name"
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class NodeView(msgspec.Struct, frozen=True, gc=False):
    """All that decides which devices a node can use."""

    name: str
    labels: dict[str, str] = {}
    declared_features: tuple[str, ...] = ()

    @property
    def can_skip_operations(self) -> bool:
        """Any other kubelet would wait for a driver that is not there (KEP-5945)."""
        return OPTIONAL_OPERATIONS in self.declared_features


def can_use(node: NodeView, allocation: Allocation) -> bool:
    skips = any(result.skip_node_operations for result in allocation.devices.results)
    return selects(allocation.node_selector, node) and (node.can_skip_operations or not skips)


def selects(selector: NodeSelector | None, node: NodeView) -> bool:
    """Terms are alternatives. No selector selects every node; a selector without terms selects none."""
    return selector is None or any(term_selects(term, node) for term in selector.node_selector_terms)


def term_selects(term: NodeSelectorTerm, node: NodeView) -> bool:
    """Every requirement must hold. A term without requirements selects nothing."""
    return (
        bool(term.match_expressions or term.match_fields)
        and all(holds(requirement, node.labels) for requirement in term.match_expressions)
        and all(holds(requirement, {_NAME_FIELD: node.name}) for requirement in term.match_fields)
    )


def only_node(name: str) -> NodeSelector:
    """The selector of an allocation that is tied to one node."""
    requirement = NodeSelectorRequirement(_NAME_FIELD, "In", (name,))
    return NodeSelector((NodeSelectorTerm(match_fields=(requirement,)),))


def holds(requirement: NodeSelectorRequirement, values: Mapping[str, str]) -> bool:
    value = values.get(requirement.key)
    match requirement.operator, requirement.values:
        case "In", allowed:
            return value in allowed
        case "NotIn", forbidden:
            return value not in forbidden
        case "Exists", _:
            return value is not None
        case "DoesNotExist", _:
            return value is None
        case "Gt" | "Lt" as operator, (bound,) if value is not None:
            if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound)):
                return False
            return int(value) > int(bound) if operator == "Gt" else int(value) < int(bound)
    return False
