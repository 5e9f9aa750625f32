"""Where the plan comes from: the tests, and the list of rows that have none."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from dra_api.documents import load_config
from dra_api.errors import DraError
from dra_conformance.host.suite import log_tail, run_suite, suite_dir, with_folders
from dra_conformance.reports.plan.model import Entry, Gap


class _Gaps(msgspec.Struct, rename="camel"):
    schema_version: Literal[1]
    behaviours: tuple[Gap, ...]


def collect_entries(folders: Sequence[Path] = ()) -> list[Entry]:
    """One for each test function, shipped or in `folders`. Starts no cluster."""
    with tempfile.TemporaryDirectory(prefix="dra-plan-") as folder:
        plan, log = Path(folder, "plan.json"), Path(folder, "pytest.log")
        ending = run_suite([*with_folders(folders), "--collect-only", "-qq", f"--dra-plan={plan}"], log)
        if ending.interrupted:
            raise KeyboardInterrupt
        if ending.status != 0:
            raise DraError(ending.fatal or f"pytest cannot collect the suite:\n{log_tail(log)}")
        return msgspec.json.decode(plan.read_bytes(), type=list[Entry])


def load_gaps() -> tuple[Gap, ...]:
    return load_config(suite_dir() / "not_covered.yaml", _Gaps).behaviours
