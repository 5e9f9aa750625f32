"""The subcommands of `dra-conformance`."""

import enum


class ExitStatus(enum.IntEnum):
    OK = 0
    FAILED = 1
    BAD_USAGE = 2
    """Also: the cluster could not be set up as asked."""
    INCOMPLETE = 3
    """A behaviour that `--require` asks for was not judged."""
    NOTHING_JUDGED = 5
    INTERRUPTED = 130
    PIPE_CLOSED = 141
