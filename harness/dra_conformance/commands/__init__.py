"""The subcommands of `dra-conformance`."""

import argparse
import enum
from collections.abc import Callable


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


def whole_number(most: int) -> Callable[[str], int]:
    """The type of an argument that counts something."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and 0 < int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of at most {most:,}")
        return int(text)

    return parse
