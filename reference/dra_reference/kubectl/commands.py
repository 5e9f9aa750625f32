"""The three commands. Each imports what it alone needs, to keep the start quick."""

import gc
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dra_api.errors import InputError
from dra_api.manifests import Manifests, read_manifests
from dra_api.types import DeviceClass, DeviceTaintRule, ResourceClaim, ResourceSlicePatch, Selector
from dra_reference.cel import CompileError, compile_selector
from dra_reference.gates import parse_gates
from dra_reference.kubectl import listing
from dra_reference.kubectl.objects import Objects, from_files, identity, overlay
from dra_reference.kubectl.state import State
from dra_reference.kubectl.targets import pick
from dra_reference.kubectl.text import counted
from dra_reference.tracker.filters import filter_of

Warn = Callable[[str], None]
_ALWAYS_READ = ("slices", "classes", "claims", "rules", "patches")


class Answer(NamedTuple):
    data: object
    text: Callable[[], list[str]]
    status: int = 0


class _Input(NamedTuple):
    state: State
    files: Objects
    namespace: str | None
    """Of the claims, templates and pods to explain. None for all."""


def run_list(options: Namespace, warn: Warn) -> Answer:
    state = _load(options, (), warn).state
    for warning in state.warnings():
        warn(warning)
    devices = [
        each
        for each in listing.list_devices(state)
        if not options.names or not {each.driver, each.pool, each.device, each.node}.isdisjoint(options.names)
    ]
    return Answer({"devices": devices}, lambda: listing.render(devices))


def run_describe(options: Namespace, warn: Warn) -> Answer:
    from dra_reference.kubectl import describing

    state, files, _ = _load(options, ("pods",), warn)
    proposed = {(type(each), identity(each)) for each in (*files.rules, *files.patches)}
    targets = pick(
        options.names,
        {"rule": state.objects.rules, "patch": state.objects.patches},
        by_default=lambda each: not proposed or (type(each), identity(each)) in proposed,
    )
    now = datetime.now(UTC).replace(microsecond=0)
    rules = [describing.describe_rule(state, obj, now) for kind, obj in targets if kind == "rule"]
    patches = [describing.describe_patch(state, obj) for kind, obj in targets if kind == "patch"]
    if options.output == "json":
        reports: list[describing.RuleReport | describing.PatchReport] = [*rules, *patches]
        for report in reports:
            for warning in report.warnings:
                warn(f"{report.name}: {warning}")

    def text() -> list[str]:
        blocks = [describing.render_rule(state, each) for each in rules]
        blocks += [describing.render_patch(state, each) for each in patches]
        return _paragraphs(blocks) or ["No DeviceTaintRules or ResourceSlicePatches found."]

    return Answer({"rules": rules, "patches": patches}, text)


def run_explain(options: Namespace, warn: Warn) -> Answer:
    from dra_reference.kubectl import explaining

    state, files, namespace = _load(options, ("templates", "pods", "nodes"), warn)
    for warning in state.warnings():
        warn(warning)

    def in_scope(everywhere: Sequence[Any], in_files: Sequence[Any]) -> list[Any]:
        """As with `kubectl apply`, a file may name other namespaces than that of the context."""
        proposed = set() if options.namespace else {each.metadata.key for each in in_files}
        return [
            e for e in everywhere if namespace in (None, e.metadata.namespace) or e.metadata.key in proposed
        ]

    objects = state.objects
    candidates = {
        "claim": in_scope(objects.claims, files.claims),
        "template": in_scope(objects.templates, files.templates),
        "pod": in_scope(objects.pods, files.pods),
    }
    where = f" in namespace {namespace}" if namespace else ""
    explainer = explaining.Explainer(state)
    gc.freeze()  # Searches leave cycles behind, so collect again, but pass over the dump.
    gc.enable()
    found = [
        explainer.explain(target) for target in pick(options.names, candidates, explaining.is_open, where)
    ]
    return Answer(
        {"claims": [e for e in found if e.kind != "pod"], "pods": [e for e in found if e.kind == "pod"]},
        lambda: (
            _paragraphs(map(explaining.render, found))
            or [f"No unallocated claims, templates or pending pods found{where}."]
        ),
        status=0 if all(each.allocatable for each in found) else 1,
    )


def _load(options: Namespace, also_read: Sequence[str], warn: Warn) -> _Input:
    feature_gates = parse_gates(options.feature_gates)
    cluster = None
    if options.live or not options.filename:
        from dra_reference.kubectl.live import Cluster

        cluster = Cluster(options.kubeconfig, options.context)
    elif options.kubeconfig or options.context:
        warn("files alone are read, and no cluster; add --live to lay them over the cluster")

    namespace = options.namespace or (cluster.namespace if cluster else None)
    manifests = read_manifests(options.filename, namespace or "default")
    if manifests.skipped:
        skipped = counted(manifests.skipped.total(), "object")
        warn(f"skipped {skipped} of other kinds: {', '.join(sorted(manifests.skipped))}")
    _check_selectors(manifests, of_claims=options.command == "explain")

    files = from_files(manifests)
    if options.filename and files == Objects() and not (manifests.skipped or manifests.namespaces):
        raise InputError(f"no objects in {', '.join(options.filename)}; check whatever wrote the input")
    objects = overlay(cluster.read((*_ALWAYS_READ, *also_read), warn), files) if cluster else files
    state = State(objects, feature_gates, live=cluster is not None)
    return _Input(state, files, None if options.all_namespaces else namespace)


def _check_selectors(files: Manifests, *, of_claims: bool) -> None:
    """An expression that does not compile is a mistake in the file, as it would be to the API server."""
    pending = [claim for claim in files.claims if not claim.status.allocation]
    users: list[Any] = [
        *files.rules,
        *files.patches,
        *([*files.classes, *pending, *files.templates] if of_claims else ()),
    ]
    for obj in users:
        for selector in _selectors(obj):
            try:
                compile_selector(selector.cel.expression)
            except CompileError as error:
                raise InputError(f"{files.place(obj)}: {obj.metadata.name}: {error}") from None


def _selectors(obj: Any) -> Iterable[Selector]:
    if isinstance(obj, DeviceClass):
        return obj.spec.selectors
    if isinstance(obj, DeviceTaintRule | ResourceSlicePatch):
        return criteria.selectors if (criteria := filter_of(obj)) else ()
    requests = (obj.spec if isinstance(obj, ResourceClaim) else obj.spec.spec).devices.requests
    demands = (demand for each in requests for demand in (each.exactly, *each.first_available) if demand)
    return (selector for demand in demands for selector in demand.selectors)


def _paragraphs(blocks: Iterable[list[str]]) -> list[str]:
    return [line for block in blocks for line in ("", *block)][1:]
