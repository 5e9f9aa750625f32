"""Which behaviours run, and in what order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import pytest

from dra_conformance.model import markers
from dra_conformance.plugin.options import choices
from dra_conformance.reports.plan.model import Entry
from dra_conformance.scenario.behaviours import behaviour_of
from dra_conformance.scenario.needs import DRA


def pytest_itemcollected(item: pytest.Item) -> None:
    if behaviour := behaviour_of(item):
        item.extra_keyword_matches.add(behaviour.id)
        for name in (behaviour.feature.name, *(need.marker for need in behaviour.all_needs)):
            if name in markers.MARKERS:
                item.add_marker(name)


@pytest.hookimpl(trylast=True)  # After -m and -k.
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.dra_plan:
        config.option.dra_plan.write_bytes(msgspec.json.encode(list(_plan(items))))
    elif any(map(behaviour_of, items)):
        wanted = [item for item in items if _is_wanted(item)]
        config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
        items[:] = _in_running_order(wanted)


def _marker_names(item: pytest.Item) -> set[str]:
    return {mark.name for mark in item.iter_markers()} & markers.MARKERS.keys()


def _is_wanted(item: pytest.Item) -> bool:
    if behaviour_of(item) is None:
        return True
    names = _marker_names(item)
    if "slow" in names and not item.config.option.markexpr:
        return False
    return markers.matches(choices(item.config).setup.flavor.selects, names)


def _in_running_order(items: Sequence[pytest.Item]) -> list[pytest.Item]:
    """Long tests start early. Exclusive ones come last, when those with own clusters can use the cores."""
    groups: dict[str, list[pytest.Item]] = defaultdict(list)
    for item in items:
        names = _marker_names(item)
        groups[next((n for n in ("exclusive", "slow", "disruptive", "kubelet") if n in names), "")].append(
            item
        )
    spans = {"slow": (0, 0.3), "kubelet": (0, 0.85), "disruptive": (0.9, 1), "": (0, 1), "exclusive": (1, 2)}
    position = {
        item: start + (end - start) * index / len(groups[name])
        for name, (start, end) in spans.items()
        for index, item in enumerate(groups[name])
    }
    return sorted(items, key=position.__getitem__)


def _plan(items: Sequence[pytest.Item]) -> Iterator[Entry]:
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    for test, same_test in cases.items():
        if behaviour := behaviour_of(same_test[0]):
            yield Entry(
                behaviour.id,
                behaviour.feature.name,
                behaviour.promise,
                needs=tuple(dict.fromkeys(need.name for need in behaviour.needs if need is not DRA)),
                test=test,
                markers=tuple(sorted(set().union(*map(_marker_names, same_test)))),
            )
