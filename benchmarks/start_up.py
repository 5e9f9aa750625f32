"""Times how soon a cluster is ready on the local backend and on kind, which needs a container engine."""

import argparse
import functools
import sys
import time

from benchmarks.results import Row, Sample, alternate, table
from dra_api.errors import DraError
from dra_conformance import backends
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Setup

_ROUNDS = 3


def main() -> int:
    """Exits with 1 if the goal is missed, and with 2 if a cluster does not start."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start_up", description=__doc__)
    parser.add_argument("--node-image", help="as for `dra-conformance run`")
    parser.add_argument("--kubernetes", help="the release, which the image must hold (default: 1.34)")
    args = parser.parse_args()
    node_image, flavor = args.node_image, flavors.at_version(flavors.load("all-on"), args.kubernetes)
    contenders = {
        "kind": functools.partial(_time_to_ready, Setup(flavor, "kind", node_image=node_image)),
        "local": functools.partial(_time_to_ready, Setup(flavor, "local")),
    }
    try:
        for warm_up in contenders.values():  # The first of each pays for downloads and the driver's image.
            warm_up()
        kind, local = alternate(_ROUNDS, contenders)
    except DraError as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    row = Row(
        "Cluster ready", "4 times sooner", "s", kind, local, lambda old, new: 4 * new.value <= old.value
    )
    print(table([row]), end="")
    return 0 if row.met else 1


def _time_to_ready(setup: Setup) -> Sample:
    started = time.monotonic()
    with backends.start(setup):
        return Sample(time.monotonic() - started)


if __name__ == "__main__":
    sys.exit(main())
