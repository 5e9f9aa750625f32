"""`dra-conformance flavors`: the shipped flavors, or one in full."""

import argparse
import json

import msgspec
import yaml
from rich.console import Console
from rich.text import Text

from dra_conformance.commands import ExitStatus
from dra_conformance.model import flavors
from dra_conformance.reports.tally import first_line
from dra_conformance.reports.terminal import align, print_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "flavor", nargs="?", metavar="NAME|FILE", help="check this one and print it, to start your own from"
    )
    parser.add_argument("--format", choices=("table", "names", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    chosen = [flavors.load(args.flavor)] if args.flavor else flavors.shipped()
    if args.format == "json":
        print(json.dumps(msgspec.to_builtins(chosen), indent=2))
    elif args.format == "names":
        print("\n".join(flavor.name for flavor in chosen))
    elif args.flavor:
        print(yaml.safe_dump(json.loads(msgspec.json.encode(chosen[0])), sort_keys=False), end="")
    else:
        rows = [[Text(title, "bold") for title in ("Flavor", "Kubernetes", "Description")]]
        rows += [
            [
                Text(each.name),
                Text("any" if flavors.names_no_release(each.name) else each.kubernetes),
                Text(first_line(each.description)),
            ]
            for each in chosen
        ]
        print_lines(align(rows), Console())
    return ExitStatus.OK
