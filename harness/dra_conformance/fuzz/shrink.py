"""Makes a failing sketch as small as it can be.

Hypothesis' own shrinker needs hundreds of tries and a verdict that never varies. Here a try takes a
round trip through a cluster, and kube-scheduler visits pools in random order.
"""

from collections.abc import Callable

from dra_conformance.fuzz.bench import Bench
from dra_conformance.fuzz.findings import Finding
from dra_conformance.fuzz.judge import a_solution, judge
from dra_conformance.fuzz.sketch import Sketch, simpler

FINDING_NAME = "fuzz"
TRIES = 6
"""A real fault may not show every time."""

# Effort is counted in tries. These two also cost a restart, and a hang the wait for it.
_EFFORT = {"crash": 10, "hang": 100}
_EFFORT_PER_PASS = 400


def shrink(start: Sketch, still_fails: Callable[[Sketch], bool]) -> Sketch:
    """Returns a sketch of which no single simplification was seen to fail."""
    best, improved = start, True
    while improved:
        improved, position = False, 0
        candidates = simpler(best)
        while position < len(candidates):
            if still_fails(candidates[position]):
                # The steps before this one have just been refused, so they wait for the next round.
                best, improved = candidates[position], True
                candidates = simpler(best)
            else:
                position += 1
    return best


class Reducer:
    """Shrinks one failure on a bench, keeping its symptom."""

    def __init__(self, bench: Bench, failure: Finding) -> None:
        self.effort = 0
        self._bench = bench
        self._symptom = failure.fault.symptom
        self._is_new = failure.issue is None

    def reduce(self, drawn: Sketch) -> Finding | None:
        """None if the failure does not come again when tried alone."""
        original = self._reproduce(drawn, TRIES, settle=True)
        # Hasty tries can mistake a lagging scheduler for a wrong one, so a careful one has the last word.
        for settle in (False, True) if original else ():
            if found := self._reproduce(self._smallest(drawn, settle=settle), TRIES, settle=True):
                return found
        return original

    def _smallest(self, drawn: Sketch, *, settle: bool) -> Sketch:
        limit = self.effort + _EFFORT_PER_PASS
        # By the objects, since many sketches make the same ones.
        verdicts = {repr(self._bench.render(drawn, FINDING_NAME)): True}

        def still_fails(candidate: Sketch) -> bool:
            case = self._bench.render(candidate, FINDING_NAME)
            if (key := repr(case)) not in verdicts:
                cannot = self._symptom in ("wrong-refusal", "wrong-error") and not a_solution(case)
                # Chance comes in with a second slice. What is new is worth the effort to get it smallest.
                times = 3 if self._is_new and len(candidate.slices) > 1 else 1
                worth_trying = not cannot and self.effort < limit
                verdicts[key] = worth_trying and self._reproduce(candidate, times, settle=settle) is not None
            return verdicts[key]

        return shrink(drawn, still_fails)

    def _reproduce(self, candidate: Sketch, times: int, *, settle: bool) -> Finding | None:
        bench = self._bench
        for _ in range(times):
            case = bench.render(candidate)
            fault = judge(case, bench.answers([case], settle=settle)[0])
            self.effort += _EFFORT.get(fault.symptom, 1) if fault else 1
            if fault and fault.symptom == self._symptom:
                fault = fault._replace(
                    detail=fault.detail.replace(case.pod["metadata"]["name"], FINDING_NAME)
                )
                return Finding(bench.subject, bench.render(candidate, FINDING_NAME), fault)
        return None
