"""`fuzz --mode history`."""

import argparse
import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from dra_api import informer
from dra_api.errors import InputError
from dra_conformance.backends import local
from dra_conformance.backends.local.owned import OwnedCluster
from dra_conformance.commands.fuzz.session import Session, say, setups, show
from dra_conformance.fuzz.history import campaign
from dra_conformance.fuzz.history.findings import Finding, read_finding, write_finding
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Ability, Setup, SetupError

USUAL_CASES = 80


def search(session: Session, setup: Setup) -> None:
    with _cluster(setup) as cluster:
        subject, search = _subject(cluster), campaign.Campaign(cluster, session.seed)
        say(f"Judging {subject} on histories of seed {session.seed}")
        with session.summing_up(setup, search.tally, search.exercised, lambda s: _in_words(search.tally, s)):
            for finding in search.run(session.cases, session.began + session.seconds):
                if finding:
                    session.add(finding, write_finding(finding, session.folder), subject)
                session.progress(search.tally.judged)


def replay(args: argparse.Namespace) -> Iterator[Finding]:
    stored = read_finding(Path(args.replay))
    kubernetes = args.kubernetes or (None if args.bin_dir else stored.kubernetes or None)
    for setup in setups(args, kubernetes, stored.target):
        with _cluster(setup) as cluster:
            if reason := campaign.obstacle(cluster, stored.phases):
                raise InputError(f"cannot replay {args.replay}: {reason}")
            say(f"Judging {_subject(cluster)} on {args.replay}")
            if finding := campaign.replay(cluster, stored.phases):
                show(finding)
                say(f"\n{finding.result.timeline}")
                yield finding
            else:
                say(f"No finding in {campaign.TRIES} tries.")


@contextlib.contextmanager
def _cluster(setup: Setup) -> Iterator[OwnedCluster]:
    if setup.scheduler:
        raise InputError("--mode history judges upstream and the reference; leave out --scheduler or --mode")
    logging.getLogger(informer.__name__).setLevel(logging.ERROR)  # Outages break every watch, on purpose.
    flavor = replace(setup.flavor, kubelets=(flavors.Override(),), promises=())
    with local.start(dataclasses.replace(setup, flavor=flavor)) as cluster:
        if reason := cluster.description.lacks.get(Ability.DRIVER):
            raise SetupError(reason)
        yield cluster


def _subject(cluster: OwnedCluster) -> str:
    return f"{'the reference on ' * bool(cluster.description.replaced)}Kubernetes {cluster.version}"


def _in_words(tally: campaign.HistoryCounts, seconds: float) -> list[str]:
    return [
        f"{tally.judged:,} histories in {seconds:.0f} s: {tally.failed:,} went wrong; "
        f"of those that were played again, {tally.unconfirmed:,} did not do so twice."
    ]
