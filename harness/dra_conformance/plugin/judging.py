"""From what pytest saw to an outcome: invariants, known issues, and the evidence for a failure."""

from collections.abc import Generator

import allure
import pytest

from dra_api.errors import ApiError
from dra_conformance.backends.base import Setup
from dra_conformance.behaviours import Behaviour, behaviour_of
from dra_conformance.known_issues import KnownIssue, expected_issues
from dra_conformance.plugin.fixtures import CLUSTER, SCENARIO
from dra_conformance.plugin.options import choices
from dra_conformance.plugin.sharing import SHARED_FOLDER
from dra_conformance.reports.model import Outcome

# What the cluster did wrong. Any other exception is the harness's or the test's own fault.
_BROKEN_PROMISE = (AssertionError, pytest.fail.Exception, ApiError)


class KnownIssueNotSeen(AssertionError):
    """A pinned release cannot have been fixed, so either the test or the record is wrong."""


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if scenario := item.stash.get(SCENARIO, None):
        scenario.check_invariants()
    behaviour = behaviour_of(item)
    for issue in _expected(item, behaviour, pinned_only=True) if behaviour else ():
        if not issue.intermittent:
            raise KnownIssueNotSeen(f"passed, though this release is on record with {issue}")


@pytest.hookimpl(wrapper=True, trylast=True)  # Innermost, so that Allure and JUnit see the final word.
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    behaviour = behaviour_of(item)
    if behaviour is None:
        return report
    if call.when == "setup":
        _describe_to_allure(item, behaviour)
    outcome, reason, issue = _judge(item, behaviour, call, report)
    if issue:
        _mark_as_known(item, report, issue)
    if call.when == "call" and outcome not in (Outcome.PASSED, Outcome.SKIPPED):
        _attach_evidence(item, report)
    if call.when == "call" or outcome is not Outcome.PASSED:
        # xdist carries a report's attributes to the controller.
        report.dra_case = {  # type: ignore[attr-defined]
            "id": behaviour.id,
            "promise": behaviour.promise,
            "case": behaviour.case,
            "outcome": outcome.value,
            "reason": reason,
            "issue": issue.id if issue else "",
        }
    return report


def _judge(
    item: pytest.Item, behaviour: Behaviour, call: pytest.CallInfo[None], report: pytest.TestReport
) -> tuple[Outcome, str, KnownIssue | None]:
    if call.excinfo is None:
        return Outcome.PASSED, "", None
    error = call.excinfo.value
    message = str(error).strip()
    first_line = message.partition("\n")[0]
    if report.skipped:
        return Outcome.SKIPPED, first_line, None
    if call.when != "call" or not isinstance(error, _BROKEN_PROMISE):
        return Outcome.ERROR, f"{type(error).__name__}: {first_line}", None
    if not isinstance(error, KnownIssueNotSeen):
        for issue in _expected(item, behaviour):
            if issue.explains(message):
                return Outcome.KNOWN_ISSUE, str(issue), issue
    return Outcome.FAILED, first_line, None


def _expected(item: pytest.Item, behaviour: Behaviour, *, pinned_only: bool = False) -> list[KnownIssue]:
    from dra_conformance.binaries import CHECKED_VERSIONS

    chosen, cluster = choices(item.config), item.stash.get(CLUSTER, None)
    if cluster is None or (pinned_only and (chosen.setup.bin_dir or chosen.setup.backend == "existing")):
        return []
    description, scenario = cluster.description, item.stash.get(SCENARIO, None)
    used = [k for k in description.kubelets if scenario and k.node in scenario.node_names]
    components = {name: [component] for name, component in description.components.items()}
    components["kubelet"] = [kubelet.component for kubelet in used or description.kubelets[:1]]
    if description.target == "upstream":
        components["device-taint-eviction-controller"] = components["kube-controller-manager"]
    if pinned_only:
        components = {
            name: [c for c in same if c.version in CHECKED_VERSIONS] for name, same in components.items()
        }
    return expected_issues(chosen.known_issues, behaviour.id, behaviour.case, components)


def _mark_as_known(item: pytest.Item, report: pytest.TestReport, issue: KnownIssue) -> None:
    allure.dynamic.tag("known-issue")
    if issue.link:
        allure.dynamic.issue(issue.link, issue.id)
    if not choices(item.config).strict:
        report.outcome = "skipped"
        report.wasxfail = f"known issue: {issue}"


def _describe_to_allure(item: pytest.Item, behaviour: Behaviour) -> None:
    setup, feature = item.config.stash[SHARED_FOLDER].read(Setup), behaviour.feature
    parameters = item.name.partition("[")[2].removesuffix("]")
    allure.dynamic.title(f"{behaviour.id} {behaviour.promise}" + (f" [{parameters}]" if parameters else ""))
    allure.dynamic.description(behaviour.promise)
    allure.dynamic.feature(feature.title)
    allure.dynamic.parent_suite(f"{setup.flavor.name} on {setup.target}")
    allure.dynamic.suite(feature.title)
    # Parameters keep the runs of a merged report apart.
    allure.dynamic.parameter("run", f"{setup.flavor.name} {setup.target} {setup.flavor.kubernetes}")
    if feature.kep:
        allure.dynamic.link(f"https://kep.k8s.io/{feature.kep}", name=f"KEP-{feature.kep}")


def _attach_evidence(item: pytest.Item, report: pytest.TestReport) -> None:
    if scenario := item.stash.get(SCENARIO, None):
        for name, text in scenario.evidence().items():
            allure.attach(text, name, allure.attachment_type.TEXT)
            if name in ("timeline", "events", "driver calls"):
                report.sections.append((name, text))
