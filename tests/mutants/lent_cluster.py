"""A pytest plugin: the run takes a cluster that is up already as its shared one."""

import contextlib
import os

import msgspec

from dra_conformance import backends
from dra_conformance.model.cluster import Description

VARIABLE = "DRA_MUTANTS_CLUSTER"


def pytest_configure():
    start = backends.start

    def lend(setup):
        backends.start = start  # A disruptive test still starts its own.
        return contextlib.closing(
            backends.attach(msgspec.json.decode(os.environ[VARIABLE], type=Description))
        )

    backends.start = lend
