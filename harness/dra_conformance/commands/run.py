"""`dra-conformance run`: the suite on each flavor and target in turn, then one table."""

import argparse
import dataclasses
import functools
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dra_api.errors import DraError, InputError
from dra_conformance.backends.releases import obstacle, resolve
from dra_conformance.commands import ExitStatus
from dra_conformance.commands.progress import RunProgress
from dra_conformance.host.suite import log_tail, run_suite
from dra_conformance.judge.known_issues import load_known_issues
from dra_conformance.model import flavors, markers, options
from dra_conformance.model.cluster import Setup
from dra_conformance.reports.files import REPORT_FILE, read_report
from dra_conformance.reports.model import Report
from dra_conformance.reports.terminal import print_summary

_EPILOG = (
    "Exit status: 0 no failure, 1 a failure or error, "
    "2 bad usage or the cluster could not be set up as asked, 5 nothing was judged."
)
# The processes of a local cluster end by themselves; other backends have objects or containers to remove.
_GRACE_SECONDS = {"local": 2, "kind": 120, "existing": 120}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    options.add_to_command(parser, "run")
    add = parser.add_argument
    add("-m", dest="markers", metavar="MARKERS", help="such as 'taints and v1' (default: not slow)")
    add("-k", dest="keyword", metavar="EXPR", help="only tests whose name or id matches, as in pytest")
    add(
        "-n",
        dest="workers",
        type=_workers,
        help="(default: 4 per core, at most 12; fewer for a small flavor)",
    )


def run(args: argparse.Namespace) -> int:
    runs = _checked_runs(args)
    console = Console(highlight=False)
    reports: list[Report] = []
    statuses = []
    try:
        for name, setup in runs:
            status, report = _run_one(name, setup, args, console)
            statuses.append(status)
            reports.append(report)
    finally:  # What has been judged is worth seeing, whatever stopped the rest.
        if reports:
            console.print()
            print_summary(reports, console)
            hint = f"Results are in {args.report_dir}; `dra-conformance report` makes a web page of them."
            console.print(Text(hint, "dim"), soft_wrap=True)
    status = overall_status(statuses, reports)
    if status is ExitStatus.NOTHING_JUDGED:
        console.print("Nothing was judged: no test was selected, or every one was skipped.", soft_wrap=True)
    return status


def overall_status(statuses: Sequence[int], reports: Sequence[Report]) -> ExitStatus:
    """A flavor that judged nothing is no failure, unless it had promised to."""
    if set(statuses) == {ExitStatus.NOTHING_JUDGED}:
        return ExitStatus.NOTHING_JUDGED
    failed = ExitStatus.FAILED in statuses or any(report.problems for report in reports)
    return ExitStatus.FAILED if failed else ExitStatus.OK


def _workers(text: str) -> int:
    if text == "auto":  # Tests mostly wait for the cluster.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(4 * cores, 12)
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of workers")
    return int(text)


def _checked_runs(args: argparse.Namespace) -> list[tuple[str, Setup]]:
    """Each cluster to start, with its flavor as the user named it. Refuses what can be refused now."""
    if args.bin_dir and not args.bin_dir.is_dir():
        raise InputError(f"--bin-dir {args.bin_dir} is not a folder")
    if args.markers:
        markers.check_expression(args.markers)
    if args.keyword:
        _check_keyword(args.keyword)
    load_known_issues(args.known_issues or ())
    runs = [
        (name, dataclasses.replace(setup, target=target))
        for name, setup in _chosen_flavors(args).items()
        for target in dict.fromkeys(args.target or ["upstream"])
    ]
    if args.backend == "existing" and not args.yes:
        from dra_conformance.backends import existing

        # Each target installs other things, and flavors only choose tests.
        for setup in {setup.target: setup for _, setup in runs}.values():
            existing.confirm(setup)
    return runs


def _check_keyword(expression: str) -> None:
    from _pytest.mark.expression import Expression  # pytest has no public way to check one.

    try:
        Expression.compile(expression)
    except SyntaxError as error:
        raise InputError(f"-k {expression!r}: {error.msg}; write it like 'PRIO-02 or evicts'") from error


def _chosen_flavors(args: argparse.Namespace) -> dict[str, Setup]:
    names = args.flavor or [flavors.DEFAULT]
    shipped = [each.name for each in flavors.shipped()]
    loaded = {
        each: options.setup_from(vars(args) | {"flavor": each, "target": None})
        for name in names
        for each in (shipped if name == "all" else [name])
    }
    given_as: dict[str, str] = {}
    for name, flavor in ((name, setup.flavor) for name, setup in loaded.items()):
        if given_as.setdefault(flavor.name, name) != name:
            raise InputError(
                f"flavors {given_as[flavor.name]} and {name} are both named {flavor.name}; rename one, "
                "or its results would replace the other's"
            )
    chosen = {name: resolve(setup) for name, setup in loaded.items()}
    obstacles = {name: why for name, setup in chosen.items() if (why := obstacle(setup))}
    for name, why in obstacles.items():
        if name in names or len(obstacles) == len(chosen):
            raise InputError(why)
    for name, why in obstacles.items():
        print(f"{name}: left out: {why}")
    return {name: setup for name, setup in chosen.items() if name not in obstacles}


def _run_one(flavor: str, setup: Setup, args: argparse.Namespace, console: Console) -> tuple[int, Report]:
    folder: Path = args.report_dir / f"{setup.flavor.name}-{setup.target}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}; give another --report-dir") from error
    for notice in setup.notices:
        _tell_once(notice)
    log, report = folder / "pytest.log", folder / REPORT_FILE
    earlier = _written_at(report)
    arguments = _pytest_arguments(args, flavor, setup)
    with closing(RunProgress(f"{setup.flavor.name} {setup.target}", console)) as progress:
        ending = run_suite(arguments, log, progress.show, grace_seconds=_GRACE_SECONDS[setup.backend])
    if ending.interrupted:
        raise KeyboardInterrupt
    if ending.fatal:
        raise DraError(ending.fatal)
    if ending.status == 4:  # pytest's usage error, which it has explained on stderr.
        raise InputError("pytest refused the selection; check -k and -m")
    finished = ending.status in (ExitStatus.OK, ExitStatus.FAILED, ExitStatus.NOTHING_JUDGED)
    if not finished or _written_at(report) in (None, earlier):
        raise DraError(f"pytest ended early with status {ending.status}; {log} ends with:\n{log_tail(log)}")
    return ending.status, read_report(report)


@functools.cache
def _tell_once(text: str) -> None:
    print(text, file=sys.stderr)


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _pytest_arguments(args: argparse.Namespace, flavor: str, setup: Setup) -> list[str]:
    settled = {"flavor": flavor, "target": setup.target, "no_build": not setup.may_build, "yes": True}
    settled["kubernetes"] = None if setup.backend == "existing" else setup.flavor.kubernetes
    settled["keep"] = setup.keep and setup.backend != "local"
    arguments = list(options.to_pytest(vars(args) | settled))
    for flag, expression in (("-m", args.markers), ("-k", args.keyword)):
        # The space keeps pytest from reading a leading - or @ as an option or a file of options.
        arguments += [] if expression is None else [flag, f" {expression}"]
    usual = _workers("auto") if setup.flavor.workers is None else setup.flavor.workers
    return [*arguments, "-n", str(usual if args.workers is None else args.workers)]
