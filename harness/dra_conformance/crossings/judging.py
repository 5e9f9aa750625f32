"""From plays of rows to findings: known issues, the pairs that those hide, and the causes of failures."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import pytest

from dra_bugs import KnownIssue
from dra_conformance.checks.known_issues import explains
from dra_conformance.crossings import covering
from dra_conformance.crossings.crossing import Crossing, Promise
from dra_conformance.crossings.playing import Foreseen, Mishap, Outcomes
from dra_conformance.model import timeouts
from dra_conformance.model.dimensions import VALUES, Row, forbidding

Player = Callable[[Mapping[Row, Collection[Promise]], Foreseen], dict[Row, Outcomes]]
_TRIES_OF_A_RACE = 5
_WAIT_FOR_A_RECORD = timeouts.REFUSAL / 2
_WAIT_FOR_A_CAUSE = timeouts.REACTION / 2
"""Longer than a scheduler's back-off, or a row that would pass could be taken to fail."""
_MOST_REDUCTIONS = 24
"""In one run. A cluster that fails in more ways than that is not helped by waiting for each."""


@dataclass(frozen=True)
class Finding:
    kind: Literal["skipped", "known-issue", "error", "failed"]
    message: str
    issue: KnownIssue | None = None
    reproducer: str = ""
    evidence: dict[str, str] = field(default_factory=dict)

    @property
    def rank(self) -> int:
        return ("skipped", "known-issue", "error", "failed").index(self.kind)


@dataclass(frozen=True)
class Cause:
    """The fewest values with which a failure that is on no record still shows."""

    promise: str
    symptom: str
    values: tuple[str, ...]
    finding: Finding


class Causes(Protocol):
    """Those that any worker has found in this run."""

    def __iter__(self) -> Iterator[Cause]: ...

    def append(self, cause: Cause, /) -> None: ...


def matched(entries: Sequence[str], row: Row) -> list[str] | None:
    """The row's value for each entry of a record's `values`, which may list several as in `a|b`."""
    found = [next((name for name in each.split("|") if name in row.names), "") for each in entries]
    return found if all(found) else None


class Judge:
    def __init__(
        self, crossing: Crossing, unavailable: Collection[str], issues: Sequence[KnownIssue], causes: Causes
    ) -> None:
        """`issues` are those that the cluster has."""
        self._crossing, self._unavailable, self._causes = crossing, unavailable, causes
        self._issues = {
            promise: [each for each in issues if promise.id in each.behaviours]
            for promise in crossing.promises
        }
        self._crashing = [each.values for each in issues if "crossings" in each.crashes]
        self._clear_pairs: dict[Promise, set[covering.Pair]] = {}

    def as_played(self, row: Row) -> Row:
        """A plain value stands in for one that the cluster lacks, so that the other pairs are judged."""
        row = row.without(*self._unavailable)
        crashing = filter(None, (matched(values, row) for values in self._crashing))
        return row.without(*(names[-1] for names in crashing))

    def judge(self, wanted: Mapping[Row, Collection[Promise]], play: Player) -> dict[Promise, list[Finding]]:
        """What keeps each promise from holding in these rows, the worst first."""
        findings: dict[Promise, list[Finding]] = defaultdict(list)
        further: dict[Row, set[Promise]] = defaultdict(set)
        for row, promise, finding in self._findings(wanted, play):
            findings[promise].append(finding)
            for other in self._uncovering(row, promise) if finding.issue else ():
                further[other].add(promise)
        for _, promise, finding in self._findings(further, play) if further else ():
            findings[promise].append(finding)
        return {promise: sorted(found, key=lambda each: -each.rank) for promise, found in findings.items()}

    def _findings(
        self, wanted: Mapping[Row, Collection[Promise]], play: Player
    ) -> Iterator[tuple[Row, Promise, Finding]]:
        for row, outcomes in play(wanted, self._foreseen).items():
            judged: dict[int, Finding] = {}
            for promise, mishap in outcomes.items():
                if mishap:
                    finding = judged[id(mishap)] = judged.get(id(mishap)) or self._finding(mishap, play)
                    yield row, promise, _for(promise, mishap, finding)

    def _finding(self, mishap: Mishap, play: Player) -> Finding:
        promise, row = mishap.promise, mishap.row
        if isinstance(mishap.error, pytest.skip.Exception):
            return Finding("skipped", str(mishap.error))
        if promise is None or not isinstance(mishap.error, AssertionError):
            return _told(mishap)
        for issue in sorted(self._on_record(promise, row), key=lambda each: each.intermittent):
            repeats = (play({row: [promise]}, self._foreseen) for _ in range(_TRIES_OF_A_RACE - 1))
            if explains(issue, mishap.error) and (
                not issue.intermittent or any(each[row][promise] is None for each in repeats)
            ):
                return Finding("known-issue", f"with {row}: {mishap.message}", issue, mishap.reproducer)
        if mishap.doubt:
            return _told(mishap)
        for cause in self._found_causes(promise, row):
            if cause.symptom == mishap.symptom:
                return cause.finding
        if len(list(self._causes)) >= _MOST_REDUCTIONS:
            return _told(mishap)
        smallest = self._reduced(promise, mishap, play)
        finding = _told(smallest)
        self._causes.append(Cause(promise.name, mishap.symptom, smallest.row.special, finding))
        return finding

    def _reduced(self, promise: Promise, mishap: Mishap, play: Player) -> Mishap:
        """Makes one value after another plain, and keeps each change with which the failure stays."""
        symptom = mishap.symptom

        def foreseen(each: Promise, row: Row) -> dict[str, float]:
            return self._foreseen(each, row) | (
                {re.escape(symptom): _WAIT_FOR_A_CAUSE} if each is promise else {}
            )

        smallest = mishap
        for name in mishap.row.special:
            row = smallest.row.without(name)
            again = play({row: [promise]}, foreseen)[row][promise]
            if again and again.promise is promise and again.symptom == symptom and not again.doubt:
                smallest = again
        # A failure that is foreseen comes without evidence.
        smallest.evidence = smallest.evidence or {
            f"{k} of {mishap.row}": v for k, v in mishap.evidence.items()
        }
        return smallest

    def _on_record(self, promise: Promise, row: Row) -> list[KnownIssue]:
        return [each for each in self._issues[promise] if matched(each.values, row) is not None]

    def _found_causes(self, promise: Promise, row: Row) -> list[Cause]:
        names = set(row.names)
        return [each for each in self._causes if each.promise == promise.name and set(each.values) <= names]

    def _foreseen(self, promise: Promise, row: Row) -> dict[str, float]:
        recorded = [each.fails_with for each in self._on_record(promise, row) if not each.intermittent]
        found = [re.escape(each.symptom) for each in self._found_causes(promise, row)]
        return dict.fromkeys(found, _WAIT_FOR_A_CAUSE) | dict.fromkeys(recorded, _WAIT_FOR_A_RECORD)

    def _in_the_way(self, promise: Promise, row: Row) -> KnownIssue | None:
        """An issue on record for the promise, or for an earlier one without which it cannot be tried."""
        earlier = self._crossing.promises[: self._crossing.promises.index(promise)]
        steps = (*(each for each in earlier if each.moves_on), promise)
        issues = (issue for step in steps for issue in self._on_record(step, row))
        return next((issue for issue in issues if not (issue.intermittent or issue.may_pass)), None)

    def _uncovering(self, row: Row, promise: Promise) -> Iterator[Row]:
        """Rows that are clear of known issues, for those of this row's pairs that no other row judges."""
        dimensions, hiding = self._crossing.dimensions, promise.hidden_by
        if promise not in self._clear_pairs:
            played = map(self.as_played, self._crossing.rows)
            clear = (each for each in played if not self._in_the_way(promise, each))
            self._clear_pairs[promise] = covering.covered(clear, dimensions, hiding)
        unjudged = covering.covered([row], dimensions, hiding) - self._clear_pairs[promise]
        for other in self._cleared(row, promise, {row}):
            if new := unjudged & covering.covered([other], dimensions, hiding):
                unjudged -= new
                yield other

    def _cleared(self, row: Row, promise: Promise, seen: set[Row]) -> Iterator[Row]:
        """Each way to change the row by one of the values of each issue that is in its way."""
        if not (issue := self._in_the_way(promise, row)):
            yield row
            return
        for name in matched(issue.values, row) or ():
            rest = [each for each in row.names if each != name]
            dimension = next(each for each in self._crossing.dimensions if VALUES[name] in each.values)
            others = (Row.of([*rest, value.name]) for value in dimension.values if value.name != name)
            usable = (each for each in others if not forbidding(each.names) and self.as_played(each) == each)
            if (other := next(usable, None)) and other not in seen:
                seen.add(other)
                yield from self._cleared(other, promise, seen)


def _told(mishap: Mishap) -> Finding:
    evidence = {"traceback": mishap.trace, **mishap.evidence}
    message = f"with {mishap.row}: {mishap.doubt or mishap.message}"
    return Finding("error" if mishap.doubt else "failed", message, None, mishap.reproducer, evidence)


def _for(promise: Promise, mishap: Mishap, finding: Finding) -> Finding:
    """A promise that an earlier failure kept from being tried has not been broken."""
    if mishap.promise in (promise, None):
        return finding
    assert mishap.promise
    message = f"not tried, since {mishap.promise.id} does not hold {finding.message}"
    return Finding("known-issue" if finding.issue else "error", message, finding.issue)
