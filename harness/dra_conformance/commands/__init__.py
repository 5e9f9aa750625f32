"""The subcommands of `dra-conformance`."""

import enum
from pathlib import Path

DEFAULT_REPORT_DIR = Path("dra-reports")
RELEASE_HELP = "such as 1.37, 1.34.0 or latest (default: the newest that is cached or can be downloaded)"


class ExitStatus(enum.IntEnum):
    OK = 0
    FAILED = 1
    BAD_USAGE = 2
    """Also: the cluster could not be set up as asked."""
    NOTHING_JUDGED = 5
    INTERRUPTED = 130
    PIPE_CLOSED = 141
