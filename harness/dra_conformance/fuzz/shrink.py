"""Makes a failing sketch as small as it can be.

Hypothesis' own shrinker needs hundreds of tries and a verdict that never varies. Here a try takes a
round trip through a cluster, and kube-scheduler visits pools in random order.
"""

from collections.abc import Callable

from dra_conformance.fuzz.sketch import Sketch, simpler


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
