"""`dra-conformance report`: the results of earlier runs as a web page, Markdown or a table, or compared."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from dra_api.errors import InputError
from dra_conformance.commands import ExitStatus
from dra_conformance.model.options import DEFAULT_REPORT_DIR
from dra_conformance.reports import allure, markdown, terminal
from dra_conformance.reports.compare import Comparison, compare, regressions
from dra_conformance.reports.files import find_reports
from dra_conformance.reports.model import Report
from dra_conformance.reports.tally import by_release, by_run, first_line, plural
from dra_conformance.reports.verdict import verdict_line

_PAGE = "report.html"
_CHANGE_STYLES = {"broken": "bold red", "fixed": "green"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("places", nargs="*", type=Path, metavar="DIR", help="searched at any depth (default: dra-reports)")
    add("--format", choices=("html", "markdown", "table"), help="(default: html; with --compare, table)")
    add("--by", choices=("flavor", "release"), help="the columns of the Markdown matrix (default: flavor)")
    add("--compare", nargs=2, type=Path, metavar=("OLD", "NEW"), help="show the outcomes that changed")
    add(
        "--fail-on",
        choices=("broken",),
        help="with --compare: exit 1 if what passed now fails or is not judged",
    )
    add("-o", "--output", type=Path, metavar="FILE", help=f"(default: DIR/{_PAGE}, or standard output)")


def run(args: argparse.Namespace) -> int:
    form = args.format or ("table" if args.compare else "markdown" if args.by else "html")
    if args.compare and (args.places or args.by or form == "html"):
        raise InputError("--compare takes two folders and writes a table or Markdown; drop the other options")
    if args.by and form != "markdown":
        raise InputError("--by needs --format markdown")
    if args.fail_on and not args.compare:
        raise InputError("--fail-on needs --compare OLD NEW")
    if args.compare:
        return _compare(args, form)
    places: list[Path] = args.places or [DEFAULT_REPORT_DIR]
    found = find_reports(*places)
    reports = list(found.values())
    if form == "html":
        output = args.output or (places[0] if places[0].is_dir() else places[0].parent) / _PAGE
        allure.write_page(found, output)
        print(output)
    elif form == "markdown":
        columns = by_release(reports) if args.by == "release" else by_run(reports)
        _emit(markdown.page(reports, columns), args.output)
    else:
        last = [verdict_line(reports)] if all(each.verdict for each in reports) else []
        if not args.output:
            terminal.print_summary(reports, Console())
        _emit(
            [Text(line) for line in (terminal.summary_lines(reports) if args.output else []) + last],
            args.output,
        )
    return ExitStatus.OK


def _compare(args: argparse.Namespace, form: str) -> int:
    old, new = map(find_reports, args.compare)
    folders = {id(report): path.parent for side in (old, new) for path, report in side.items()}

    def named(name: str, report: Report) -> str:
        date = f", {report.run.started}" if report.run else ""
        return f"{os.path.relpath(folders[id(report)])} ({name}{date})"

    sides = list(old.values()), list(new.values())
    comparisons = [
        each._replace(before=named(each.before, each.runs[0]), after=named(each.after, each.runs[1]))
        for each in compare(*sides)
    ]
    _emit(_changes_as_markdown(comparisons) if form == "markdown" else [*_changes(comparisons)], args.output)
    if args.fail_on and (broken := regressions(*sides)):
        print(first_line(f"Passed before, and no longer: {', '.join(broken)}"), file=sys.stderr)
        return ExitStatus.FAILED
    return ExitStatus.OK


def _emit(content: str | list[Text], output: Path | None) -> None:
    text = content if isinstance(content, str) else "".join(f"{line.plain}\n" for line in content)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    elif isinstance(content, str):
        print(text, end="")
    else:
        terminal.print_lines(content, Console())


def _heading(comparison: Comparison) -> str:
    counts = f"{plural(len(comparison.changes), 'change')}, {comparison.unchanged} the same"
    return first_line(f"From {comparison.before} to {comparison.after}: {counts}")


def _changes(comparisons: Sequence[Comparison]) -> Iterator[Text]:
    for comparison in comparisons:
        yield Text(_heading(comparison), "bold")
        yield from terminal.align(
            [
                [
                    Text(f"  {change.kind}", _CHANGE_STYLES.get(change.kind, "")),
                    Text(first_line(change.id)),
                    Text(f"{change.before} -> {change.after}"),
                    Text(change.reason),
                ]
                for change in comparison.changes
            ]
        )


def _changes_as_markdown(comparisons: Sequence[Comparison]) -> str:
    parts = []
    for comparison in comparisons:
        parts.append(f"### {markdown.escape(_heading(comparison))}\n")
        if comparison.changes:
            rows = ([*map(markdown.escape, change)] for change in comparison.changes)
            parts.append(markdown.table(["Behaviour", "Change", "Before", "After", "Reason"], rows) + "\n")
    return "\n".join(parts)
