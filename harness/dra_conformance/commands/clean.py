"""`dra-conformance clean`: removes what killed or kept runs have left on a cluster."""

import argparse
import re
from collections import Counter
from pathlib import Path

from dra_api.errors import InputError
from dra_conformance.backends.existing.connection import ask, connect
from dra_conformance.backends.existing.sweep import Leftover, find, sweep
from dra_conformance.model.cluster import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kubeconfig", type=Path, metavar="FILE", help="(default: kubectl's)")
    add("--context", metavar="NAME", help="(default: the current one)")
    add("--run", metavar="ID", help="only this run (default: all, also one that is still going)")
    add("-y", "--yes", action="store_true", help="do not ask first")


def run(args: argparse.Namespace) -> int:
    if args.run is not None and not re.fullmatch("[0-9a-z]+", args.run):
        raise InputError(f"{args.run!r} is not the id of a run; leave --run out to see them all")
    with connect(args.kubeconfig, args.context) as connection:
        found = find(connection.client, args.run)
        runs = {run_id: [each for each in found if each.run_id == run_id] for run_id, _, _ in found if run_id}
        if not runs:
            print(f"Nothing to remove from {connection}.")
            return 0
        if not args.yes:
            lines = (f"  run {run_id}: {_counted(objects)}" for run_id, objects in runs.items())
            ask("\n".join(["This removes, with all that is in the namespaces:", *lines]), connection)
        for run_id, objects in runs.items():
            if left := sweep(connection.client, run_id):
                names = ", ".join(f"{each.kind.name} {each.name}" for each in left)
                raise SetupError(
                    f"deleted, but still there: {names}; look at their finalizers and conditions"
                )
            print(f"Removed run {run_id} from {connection}: {_counted(objects)}")
    return 0


def _counted(objects: list[Leftover]) -> str:
    return ", ".join(
        f"{kind} ({count})" for kind, count in Counter(each.kind.name for each in objects).items()
    )
