"""`dra-conformance run`: the suite on each flavor and target in turn, then one table."""

import argparse
import dataclasses
import functools
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.text import Text

from dra_api.errors import DraError, InputError
from dra_conformance import flavors, markers
from dra_conformance.backends.base import Backend, Setup, Target
from dra_conformance.backends.releases import asked_release, obstacle, resolve
from dra_conformance.commands import DEFAULT_REPORT_DIR, RELEASE_HELP, ExitStatus
from dra_conformance.commands.progress import RunProgress
from dra_conformance.commands.suite import log_tail, run_suite
from dra_conformance.flavors.model import Flavor
from dra_conformance.known_issues import load_known_issues
from dra_conformance.reports.files import REPORT_FILE, read_report
from dra_conformance.reports.model import Report
from dra_conformance.reports.terminal import print_summary

_EPILOG = (
    "Exit status: 0 no failure, 1 a failure or error, "
    "2 bad usage or the cluster could not be set up as asked, 5 nothing was judged."
)
_BACKEND_OF_OPTION = {
    "kubernetes": ("local", "kind"),
    "bin_dir": ("local",),
    "node_image": ("kind",),
    "driver_image": ("kind", "existing"),
    "kubeconfig": ("existing",),
    "context": ("existing",),
}
# The processes of a local cluster end by themselves; other backends have objects or containers to remove.
_GRACE_SECONDS = {"local": 2, "kind": 120, "existing": 120}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument_group("cluster").add_argument
    add("--flavor", action="append", metavar="NAME|FILE|all", help="may be repeated (default: all-on)")
    add("--target", action="append", choices=get_args(Target), help="may be repeated (default: upstream)")
    add("--backend", choices=get_args(Backend), default="local", help="(default: %(default)s)")
    add("--kubernetes", metavar="VERSION", help=RELEASE_HELP)
    add("--no-build", action="store_true", help="local: never build a release with Go")
    add("--bin-dir", type=Path, metavar="DIR", help="local: binaries that replace the downloaded ones")
    add("--node-image", metavar="IMAGE", help="kind: the image of the nodes")
    add("--driver-image", metavar="IMAGE", help="kind, existing: the image of the fake driver")
    add("--kubeconfig", type=Path, metavar="FILE", help="existing: the cluster to test")
    add("--context", metavar="NAME", help="existing: the context in the kubeconfig")
    add("--scheduler-name", metavar="NAME", help="the scheduler that the tests' pods ask for")
    add("--keep", action="store_true", help="leave the cluster or the objects in place afterwards")
    add("-y", "--yes", action="store_true", help="existing: do not ask before changing the cluster")
    add = parser.add_argument_group("tests").add_argument
    add("--allow-crashes", action="store_true", help="also run tests that are known to crash a component")
    add("-m", dest="markers", metavar="MARKERS", help="such as 'taints and v1' (default: not slow)")
    add("-k", dest="keyword", metavar="EXPR", help="only tests whose name or id matches, as in pytest")
    add(
        "-n",
        dest="workers",
        type=_workers,
        help="(default: 4 per core, at most 12; fewer for a small flavor)",
    )
    add = parser.add_argument_group("results").add_argument
    add("--strict", action="store_true", help="count known issues as failures")
    add("--known-issues", action="append", type=Path, metavar="FILE", help="your own; may be repeated")
    add("--report-dir", type=Path, default=DEFAULT_REPORT_DIR, metavar="DIR", help="(default: %(default)s)")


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
    for option, backends in _BACKEND_OF_OPTION.items():
        if getattr(args, option) is not None and args.backend not in backends:
            raise InputError(f"--{option.replace('_', '-')} needs --backend {' or '.join(backends)}")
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
    names, loaded = args.flavor or [flavors.DEFAULT], dict[str, Flavor]()
    for name in names:
        loaded |= (
            {each.name: each for each in flavors.shipped()} if name == "all" else {name: flavors.load(name)}
        )
    given_as: dict[str, str] = {}
    for name, flavor in loaded.items():
        if given_as.setdefault(flavor.name, name) != name:
            raise InputError(
                f"flavors {given_as[flavor.name]} and {name} are both named {flavor.name}; rename one, "
                "or its results would replace the other's"
            )
    chosen = {name: resolve(_setup(name, flavor, args)) for name, flavor in loaded.items()}
    obstacles = {name: why for name, setup in chosen.items() if (why := obstacle(setup))}
    for name, why in obstacles.items():
        if name in names or len(obstacles) == len(chosen):
            raise InputError(why)
    for name, why in obstacles.items():
        print(f"{name}: left out: {why}")
    return {name: setup for name, setup in chosen.items() if name not in obstacles}


def _setup(name: str, flavor: Flavor, args: argparse.Namespace) -> Setup:
    return Setup(
        flavor,
        args.backend,
        kubernetes=asked_release(args.kubernetes, name),
        may_build=not args.no_build,
        bin_dir=args.bin_dir,
        node_image=args.node_image,
        kubeconfig=args.kubeconfig,
        context=args.context,
        scheduler_name=args.scheduler_name,
        driver_image=args.driver_image,
    )


def _run_one(flavor: str, setup: Setup, args: argparse.Namespace, console: Console) -> tuple[int, Report]:
    folder: Path = args.report_dir / f"{setup.flavor.name}-{setup.target}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}; give another --report-dir") from error
    if setup.notice:
        _tell_once(setup.notice)
    log, report = folder / "pytest.log", folder / REPORT_FILE
    earlier = _written_at(report)
    options = [f"--dra-flavor={flavor}", f"--dra-target={setup.target}", *_pytest_options(args, setup)]
    with closing(RunProgress(f"{setup.flavor.name} {setup.target}", console)) as progress:
        ending = run_suite(options, log, progress.show, grace_seconds=_GRACE_SECONDS[setup.backend])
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


def _pytest_options(args: argparse.Namespace, setup: Setup) -> list[str]:
    flavor, valued = (
        setup.flavor,
        {"backend", "scheduler_name", "report_dir", *_BACKEND_OF_OPTION} - {"kubernetes"},
    )
    options = [
        f"--dra-{name.replace('_', '-')}={getattr(args, name)}"
        for name in valued
        if getattr(args, name) is not None
    ]
    options += [f"--dra-kubernetes={flavor.kubernetes}"] if args.backend != "existing" else []
    options += [f"--dra-known-issues={path}" for path in args.known_issues or ()]
    switches = {"keep": args.keep, "strict": args.strict, "yes": args.backend == "existing"}
    switches |= {"no-build": not setup.may_build, "allow-crashes": args.allow_crashes}
    options += [f"--dra-{name}" for name, on in switches.items() if on]
    for flag, expression in (("-m", args.markers), ("-k", args.keyword)):
        # The space keeps pytest from reading a leading - or @ as an option or a file of options.
        options += [] if expression is None else [flag, f" {expression}"]
    usual = _workers("auto") if flavor.workers is None else flavor.workers
    return [*options, "-n", str(usual if args.workers is None else args.workers)]
