"""A test is its own entry in the plan: id, needs and promise stand once, on the test."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from dra_api.kinds import CORE_VERSIONS
from dra_conformance.model.features import Feature, feature_of
from dra_conformance.scenario.needs import DRA, OWN_CLUSTER, Need, api, habit


def behaviour(id: str, *, needs: Sequence[Need] = (), without_dra: bool = False) -> pytest.MarkDecorator:
    """Make a test the judge of a promise, which is the first paragraph of its docstring.

    Every behaviour needs DRA itself, unless it is `without_dra`.
    """
    if not re.fullmatch(r"[A-Z][A-Z0-9]*-\d+", id):
        raise ValueError(f"{id!r} is not a behaviour id; write it like PRIO-02")
    return pytest.mark.behaviour(id, tuple(needs) if without_dra else (DRA, *needs))


def needing(*needs: Need) -> pytest.MarkDecorator:
    """The needs of one case: `pytest.param(..., marks=needing(TAINTS))`."""
    return pytest.mark.needs(needs)


def in_versions(*versions: str) -> pytest.MarkDecorator:
    """A case for each version, in which the scenario writes and reads through that version."""
    cases = [pytest.param(version, marks=needing(api(version))) for version in versions]
    return pytest.mark.parametrize("api_version", cases)


in_every_version = in_versions(*reversed(CORE_VERSIONS))


@dataclass(frozen=True)
class Behaviour:
    """One case of one test."""

    id: str
    case: str
    promise: str
    needs: tuple[Need, ...]
    case_needs: tuple[Need, ...]

    @property
    def feature(self) -> Feature:
        return feature_of(self.id)

    @property
    def all_needs(self) -> tuple[Need, ...]:
        return self.needs + self.case_needs


def behaviour_of(item: pytest.Item) -> Behaviour | None:
    mark = item.get_closest_marker("behaviour")
    if mark is None or not isinstance(item, pytest.Function):
        return None
    id, needs = mark.args
    if own := item.get_closest_marker("disruptive"):
        configures = own.kwargs.keys() & {"scheduler", "scheduling"}
        needs = (*needs, OWN_CLUSTER, *([habit("configuration")] if configures else []))
    name = item.originalname.removeprefix("test_")
    return Behaviour(
        id,
        case=f"{name}-{item.callspec.id}" if hasattr(item, "callspec") else name,
        promise=" ".join((inspect.getdoc(item.function) or "").split("\n\n")[0].split()),
        needs=needs,
        case_needs=tuple(need for each in item.iter_markers("needs") for need in each.args[0]),
    )
