"""`dra-conformance fuzz`."""

import argparse
import contextlib
import dataclasses
import json
import secrets
import sys
import textwrap
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from dra_api.errors import ApiError, InputError
from dra_api.releases import GATES, Version
from dra_conformance.backends import local, releases
from dra_conformance.commands import ExitStatus
from dra_conformance.fuzz.bench import Bench
from dra_conformance.fuzz.campaign import Campaign, CaseCounts
from dra_conformance.fuzz.files import read_finding, write_finding
from dra_conformance.fuzz.findings import Finding
from dra_conformance.fuzz.judge import judge
from dra_conformance.fuzz.shrink import TRIES
from dra_conformance.model import options
from dra_conformance.model.cluster import Setup, TargetName

_DEFAULT_CASES = 300
_CAPACITY_GATE = "DRAConsumableCapacity"
_CAPACITY_SHARE = 0.25
"""That gate switches kube-scheduler to another allocator, so it gets a cluster and a part of the cases."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 nothing but known issues, 1 a finding, 2 bad usage or no cluster."
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="the same seed gives the same cases (default: random)")
    add("--cases", type=_positive, metavar="N", help=f"how many to judge (default: {_DEFAULT_CASES})")
    options.add_to_command(parser, "fuzz")
    add("--replay", metavar="FILE", help="judge a finding again; by default, on what it was found on")


def run(args: argparse.Namespace) -> int:
    findings = list(_replay(args) if args.replay else _search(args))
    failed = any(args.strict or not finding.issue for finding in findings)
    return ExitStatus.FAILED if failed else ExitStatus.OK


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def _search(args: argparse.Namespace) -> Iterator[Finding]:
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    cases = args.cases or _DEFAULT_CASES
    setup = _setup(args, args.kubernetes)
    folder = args.report_dir / "fuzz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}; give another --report-dir") from error
    for target in dict.fromkeys(args.target or ["upstream"]):
        campaign, started = Campaign(seed), time.monotonic()
        written: dict[Path, Finding] = {}
        for with_capacity in (False, True):
            share = cases - campaign.tally.judged
            if not share:
                break
            with _bench(setup, target, with_capacity) as bench:
                subject = bench.subject
                has_gate = GATES[_CAPACITY_GATE].exists(
                    min(bench.cluster.version, Version.parse(subject.kubernetes))
                )
                share -= int(cases * _CAPACITY_SHARE) if has_gate and not with_capacity else 0
                _say(f"Judging {subject} on {share:,} cases of seed {seed}")
                for finding in campaign.run(bench, share):
                    if finding:
                        path = write_finding(finding, folder, lambda kind: bench.resource(kind).version)
                        written[path] = finding
                        _show(finding, path)
                    _progress(f"{campaign.tally.judged:,} of {cases:,} cases, {len(written)} findings")
            if not has_gate:
                break
        _write_summary(
            folder / f"{subject.target}-{subject.kubernetes}-seed-{seed}.json", seed, campaign.tally, written
        )
        _show_summary(campaign.tally, list(written.values()), time.monotonic() - started)
        yield from written.values()


def _replay(args: argparse.Namespace) -> Iterator[Finding]:
    if args.seed is not None or args.cases:
        raise InputError("--replay judges one file, so it takes no --seed or --cases")
    case, found_on = read_finding(args.replay)
    kubernetes = args.kubernetes or (None if args.bin_dir else found_on.kubernetes or None)
    if not (args.target or args.scheduler or found_on.target in get_args(TargetName)):
        raise InputError(f"its target is {found_on.target!r}; give that one's --scheduler, or a --target")
    for target in dict.fromkeys(args.target or ["upstream" if args.scheduler else found_on.target]):
        with _bench(_setup(args, kubernetes), target, found_on.consumable_capacity) as bench:
            if found_on.consumable_capacity and not bench.subject.consumable_capacity:
                raise InputError(f"{args.replay} needs {_CAPACITY_GATE}, which {bench.subject} does not have")
            _say(f"Judging {bench.subject} on {args.replay}")
            for _ in range(TRIES):
                try:
                    fault = judge(case, bench.answers([case])[0])
                except ApiError as error:
                    raise InputError(f"the cluster refuses an object of {args.replay}: {error}") from error
                if fault:
                    _show(finding := Finding(bench.subject, case, fault))
                    yield finding
                    break
                bench.forget(case)
            else:
                _say(f"No finding: the answer was right in each of {TRIES} tries.")


def _setup(args: argparse.Namespace, kubernetes: str | None) -> Setup:
    setup = releases.resolve(options.setup_from(vars(args) | {"kubernetes": kubernetes, "target": None}))
    for notice in setup.notices:
        print(notice, file=sys.stderr)
    return setup


@contextlib.contextmanager
def _bench(setup: Setup, target: TargetName, capacity: bool) -> Iterator[Bench]:
    flavor = replace(setup.flavor, feature_gates={_CAPACITY_GATE: capacity}, kubelets=(), promises=())
    setup = dataclasses.replace(setup, flavor=flavor, target=target)
    options.check_fit(setup)
    with local.start(setup) as cluster, contextlib.closing(Bench(cluster)) as bench:
        yield bench


def _show(finding: Finding, path: Path | None = None) -> None:
    issue = finding.issue
    _say(f"\n{'known issue' if issue else 'NEW FINDING'}: {finding.title}")
    for text in filter(None, (finding.fault.detail, issue)):
        _say(
            textwrap.fill(
                str(text), 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            )
        )
    if path:
        _say(f"  {path}")


def _show_summary(tally: CaseCounts, findings: Sequence[Finding], seconds: float) -> None:
    known = sum(bool(finding.issue) for finding in findings)
    _say(
        f"\n{tally.judged:,} cases in {seconds:.0f} s: {tally.allocated:,} allocated, "
        f"{tally.judged - tally.allocated:,} not; {tally.failed:,} answered wrongly."
    )
    if tally.unconfirmed:
        _say(f"Wrong answers that did not come again when tried alone: {tally.unconfirmed}.")
    if tally.avoided:
        _say(f"Further cases left out because they could repeat a crash or hang: {tally.avoided}.")
    _say(f"Distinct findings: {len(findings) - known} new, {known} known." if findings else "No findings.")


def _write_summary(path: Path, seed: int, tally: CaseCounts, written: dict[Path, Finding]) -> None:
    findings = [
        {
            "file": file.name,
            "scheduler": str(finding.subject),
            "symptom": finding.fault.symptom,
            "traits": sorted(finding.traits),
            "detail": finding.fault.detail,
            "knownIssue": issue.id if (issue := finding.issue) else None,
        }
        for file, finding in written.items()
    ]
    summary = {"schemaVersion": 1, "seed": seed, "cases": dataclasses.asdict(tally), "findings": findings}
    path.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _say(text: str) -> None:
    _progress("")
    print(text, flush=True)


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
