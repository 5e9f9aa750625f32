"""The run as a whole, in the controlling process: the shared cluster, progress, report and exit status."""

import contextlib
import dataclasses
import importlib.util
import os
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import pytest

from dra_api.errors import DraError
from dra_conformance import backends
from dra_conformance.model.cluster import Cluster, Setup
from dra_conformance.model.features import FEATURES
from dra_conformance.plugin.options import choices, is_worker
from dra_conformance.plugin.sharing import SHARED_FOLDER, Selection, SharedFolder
from dra_conformance.plugin.tally import Scoreboard, exit_status
from dra_conformance.reports.model import Report
from dra_conformance.scenario.behaviours import behaviour_of


def pytest_configure(config: pytest.Config) -> None:
    if is_worker(config):
        path = config.workerinput["dra_shared_folder"]  # type: ignore[attr-defined]
    else:
        folder = tempfile.TemporaryDirectory(prefix="dra-run-")
        config.add_cleanup(folder.cleanup)
        config.pluginmanager.register(_Run(config), "dra-run")
        path = folder.name
    config.stash[SHARED_FOLDER] = SharedFolder(Path(path))


@pytest.hookimpl(tryfirst=True)  # Before a worker tells the controller that it has collected.
def pytest_collection_finish(session: pytest.Session) -> None:
    if behaviours := list(filter(None, map(behaviour_of, session.items))):
        back = max((m.args[0] for item in session.items for m in item.iter_markers("minors_back")), default=0)
        selection = Selection(len(behaviours), {behaviour.feature.name for behaviour in behaviours}, back)
        session.config.stash[SHARED_FOLDER].write(selection)


def _prepared(setup: Setup, selection: Selection) -> Setup:
    from dra_conformance.backends.local.fetching import fetched
    from dra_conformance.backends.releases import resolve

    setup = resolve(dataclasses.replace(setup, minors_back=selection.minors_back * setup.flavor.reconfigures))
    for notice in setup.notices:
        print(notice, file=sys.stderr)
    return fetched(setup) if setup.backend == "local" else setup


class _Run:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._began = time.monotonic()
        self._resources = contextlib.ExitStack()
        self._cluster: Cluster | None = None
        self._setup: Setup | None = None
        self._tally = Scoreboard()
        self._report: Report | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["dra_shared_folder"] = str(self._config.stash[SHARED_FOLDER].path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if any(argument.startswith("--dra-") for argument in self._config.invocation_params.args):
            choices(self._config)  # Bad input is told once, before any worker starts.

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start_cluster()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not (self._config.option.collectonly or session.testsfailed):
            self._start_cluster()
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and self._cluster:
            try:
                self._cluster.check_alive()
            except DraError as error:
                self._give_up(error)
        if case := getattr(report, "dra_case", None):
            if self._tally.add(case, report.duration):
                self._tell("case", **case)
        elif report.failed:
            self._tally.problems.append(f"{report.nodeid} failed without a verdict")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._tally.problems.append(f"{report.nodeid} could not be loaded")

    @pytest.hookimpl(trylast=True)  # After the workers have cleaned up.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        with self._resources:
            ran_to_its_end = exitstatus in (0, 1, 5) and not self._config.option.collectonly
            if ran_to_its_end and (self._cluster or self._config.option.dra_report_dir):
                self._report = self._conclude()
                session.exitstatus = exitstatus or exit_status(self._report)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            from dra_conformance.reports.terminal import summary_lines

            terminalreporter.section("DRA conformance")
            for line in summary_lines([self._report]):
                terminalreporter.write_line(line)

    def _start_cluster(self) -> None:
        folder = self._config.stash[SHARED_FOLDER]
        selection = folder.selection()
        if self._cluster or selection is None:
            return
        try:
            setup = self._setup = _prepared(choices(self._config).setup, selection)
            folder.write(setup)
            began = time.monotonic()
            self._tell("status", text=f"starting the {setup.backend} cluster")
            self._cluster = self._resources.enter_context(backends.start(setup))
        except DraError as error:
            self._give_up(error)
        folder.write(self._cluster.description)
        self._tell(
            "ready",
            seconds=time.monotonic() - began,
            kubernetes=self._cluster.description.components["kube-apiserver"].version,
        )
        self._tell("collected", count=selection.cases)

    def _conclude(self) -> Report:
        from dra_conformance.reports.files import write_report

        chosen, selection = choices(self._config), self._config.stash[SHARED_FOLDER].selection()
        selected = selection.features if selection else set()
        report = self._tally.report(
            self._setup or chosen.setup,
            self._cluster.description if self._cluster else None,
            selected if self._is_narrowed() else {feature.name for feature in FEATURES},
            seconds=time.monotonic() - self._began,
        )
        if chosen.report_dir:
            write_report(report, chosen.report_dir / "report.json")
        return report

    def _is_narrowed(self) -> bool:
        """Whether the user left out any of the shipped suites."""
        option, spec = self._config.option, importlib.util.find_spec("dra_suites")
        suites = Path(spec.origin or "") if spec else Path()
        whole = any(suites.is_relative_to(Path(argument).resolve()) for argument in self._config.args)
        return bool(option.markexpr or option.keyword or option.deselect or not whole)

    def _give_up(self, error: DraError) -> NoReturn:
        self._tell("fatal", text=str(error))
        if workers := self._config.pluginmanager.get_plugin("dsession"):
            workers.triggershutdown()
        pytest.exit(str(error), returncode=2)

    def _tell(self, event: str, **fields: object) -> None:
        if (descriptor := self._config.option.dra_progress_fd) is not None:
            with contextlib.suppress(BrokenPipeError):
                os.write(descriptor, msgspec.json.encode({"event": event, **fields}) + b"\n")
