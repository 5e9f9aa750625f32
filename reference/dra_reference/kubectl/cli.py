"""The command line of `kubectl-devices`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dra_api.errors import DraError
from dra_reference.kubectl.text import printable

_DESCRIPTION = """\
Shows devices as the scheduler sees them. It never changes anything.

commands:
  list [DRIVER|POOL|NODE|DEVICE]...   attributes, taints, holders, and what rules and patches changed
  describe [[rule/|patch/]NAME]...    the devices that each matches, and the pods that a rule would evict
  explain [[claim/|template/|pod/]NAME]...
                                      what each would be allocated, or why nothing and what would help
"""
_EPILOG = """\
examples:
  kubectl devices explain pod/trainer -n ml        why is this pod pending?
  kubectl devices describe -f rule.yaml --live     whom would this rule evict?
  kubectl devices list -f dump.json                no cluster needed

exit status: 0 fine, 1 explain found something that cannot be allocated or judged,
             2 bad input or no cluster
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kubectl devices",
        usage="%(prog)s {list,describe,explain} [NAME]... [options]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("command", nargs="?", choices=("list", "describe", "explain"), help=argparse.SUPPRESS)
    add("names", nargs="*", help=argparse.SUPPRESS)
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="FILE|DIR|-",
        help="read this, not the cluster",
    )
    add("--live", action="store_true", help="lay the files over the cluster, as a dry run")
    add("-o", "--output", choices=("text", "json"), default="text")
    add("-n", "--namespace", help="for explain, and for objects in files that name none")
    add("-A", "--all-namespaces", action="store_true", help="for explain; list and describe always cover all")
    add("--kubeconfig", type=Path, metavar="FILE")
    add("--context", metavar="NAME")
    add(
        "--feature-gates",
        default="",
        metavar="A=false,...",
        help="as the scheduler has them; default: all on",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2
    gc.disable()  # A dump is millions of objects without cycles, and collecting would only revisit them.
    try:
        return _run(options)
    except DraError as error:
        _tell("error", str(error))
        return 2
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    finally:
        gc.unfreeze()
        gc.enable()


def _run(options: argparse.Namespace) -> int:
    from dra_reference.kubectl import commands

    run = {"list": commands.run_list, "describe": commands.run_describe, "explain": commands.run_explain}
    answer = run[options.command](options, lambda message: _tell("warning", message))
    if options.output == "json":
        sys.stdout.buffer.writelines([msgspec.json.format(msgspec.json.encode(answer.data)), b"\n"])
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdout.writelines(f"{printable(line)}\n" for line in answer.text())
    sys.stdout.flush()
    return answer.status


def _tell(level: str, message: str) -> None:
    print(f"{level}: {printable(message)}", file=sys.stderr)
