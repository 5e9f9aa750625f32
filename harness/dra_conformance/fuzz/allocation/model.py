"""The rules of allocation, and a search that tries everything.

The API leaves a few points open. An allocation is faulted only if the lenient reading forbids it, and a
refusal only if the cautious reading allows an allocation, so every defensible answer passes.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from dra_api import types
from dra_api.quantity import parse_quantity
from dra_conformance.fuzz.allocation.case import Case, alternatives, is_admin
from dra_conformance.fuzz.allocation.matching import (
    Offer,
    consumption,
    current_slices,
    matches,
    offers,
    reaches,
    supported,
    tolerated,
    values,
)
from dra_conformance.fuzz.campaign import Failure

MAX_RESULTS_PER_CLAIM = 32


class Choice(NamedTuple):
    """The answer to one request."""

    claim: types.ResourceClaim
    name: str
    demand: types.Demand
    offers: tuple[Offer, ...]

    def __str__(self) -> str:
        return f"{self.name}={'+'.join(offer.device.name for offer in self.offers)}"


Use = tuple[Offer, dict[str, Fraction]]
"""A device, and the capacity that is taken of it."""


def solutions(case: Case, node: str, chosen: Sequence[Choice] = ()) -> Iterator[Sequence[Choice]]:
    """Every way to go on from the choices for the first requests, better alternatives first."""
    requests = list(case.requests())
    if len(chosen) == len(requests):
        yield chosen
        return
    claim, request = requests[len(chosen)]
    for name, demand in alternatives(request).items():
        candidates = _candidates(case, node, demand)
        count = len(candidates) if demand.allocation_mode == "All" else demand.count
        for picked in itertools.combinations(candidates, count):
            further = [*chosen, Choice(claim, name, demand, picked)]
            if not any(faults(case, node, further, cautious=True)):
                yield from solutions(case, node, further)


def faults(case: Case, node: str, choices: Sequence[Choice], *, cautious: bool) -> Iterator[Failure]:
    for choice in choices:
        yield from _faults_of_request(case, node, choice)
    for claim in case.claims:
        yield from _faults_of_claim(claim, [choice for choice in choices if choice.claim is claim])
    # Admin access takes nothing from others and is denied nothing by them.
    ordinary = [choice for choice in choices if not is_admin(choice.demand)]
    yield from _overuse(case, [*_held(case), *_uses(ordinary)])
    if cautious:
        # Open: whether it competes within its own pod.
        yield from _overuse(case, _uses(choices))
        # Open: whether All leaves out a device whose policy forbids the amount, or fails.
        for choice in choices:
            if choice.demand.allocation_mode == "All" and _forbidden_by_policy(case, node, choice.demand):
                yield Failure("policy-broken", f"{choice.name} matches a device that forbids its amount")
        # Open: what a held device draws once its pool no longer lists it.
        unsure = _pools_of_unlisted_holdings(case)
        for offer, _ in _uses(choices):
            if offer.device.consumes_counters and offer.id[:2] in unsure:
                yield Failure("counter-overdrawn", f"{offer.device.name} may overlap a held device")


def _pools_of_unlisted_holdings(case: Case) -> set[tuple[str, str]]:
    held = {(each.driver, each.pool, each.device) for each in _held_results(case)}
    return {each[:2] for each in held - {offer.id for offer in offers(case)}}


def _held_results(case: Case) -> Iterator[types.AllocatedDevice]:
    for claim in case.held:
        results = (claim.status.allocation or types.Allocation()).devices.results
        yield from (each for each in results if not each.admin_access)


def _candidates(case: Case, node: str, demand: types.Demand) -> list[Offer]:
    return [offer for offer in _matching(case, node, demand) if consumption(demand, offer) is not None]


def _forbidden_by_policy(case: Case, node: str, demand: types.Demand) -> bool:
    return _candidates(case, node, demand) != _matching(case, node, demand)


def _matching(case: Case, node: str, demand: types.Demand) -> list[Offer]:
    return [offer for offer in offers(case) if reaches(case, node, offer) and matches(case, demand, offer)]


def _faults_of_request(case: Case, node: str, choice: Choice) -> Iterator[Failure]:
    demand = choice.demand
    for offer in choice.offers:
        got = f"{choice.name} got {offer.device.name}"
        if not reaches(case, node, offer):
            yield Failure("unreachable-device", f"{got}, which {node} cannot reach")
        if not matches(case, demand, offer):
            yield Failure("wrong-device", f"{got}, which it does not select")
        if not supported(case, node, offer):
            yield Failure("unsupported-node", f"{got}, which skips calls that {node} cannot skip")
        if not tolerated(case, demand, offer):
            yield Failure("tainted-device", f"{got}, whose taints it does not tolerate")
        # Open: whether a policy binds admin access, which consumes nothing. The search takes it to.
        if consumption(demand, offer) is None and not is_admin(demand):
            yield Failure("policy-broken", f"{got}, whose request policy forbids the amount")
        # Open: whether one request may get a shareable device twice. The search never tries it.
        if choice.offers.count(offer) > 1 and not offer.shareable:
            yield Failure("repeated-device", f"{got} more than once")
    if demand.allocation_mode == "All":
        every = _candidates(case, node, demand)
        if is_admin(demand) and any(offer not in every for offer in choice.offers):
            every = _matching(case, node, demand)
        # Open: whether All leaves out a device that the node does not support. The search never does.
        due = sorted(offer.id for offer in every if offer in choice.offers or supported(case, node, offer))
        if not due or sorted(offer.id for offer in choice.offers) != due:
            yield Failure("not-all", f"{choice} is not all of the {len(every)} matching devices")
    elif len(choice.offers) != demand.count:
        yield Failure("wrong-count", f"{choice}, but it asks for {demand.count}")


def _faults_of_claim(claim: types.ResourceClaim, choices: Sequence[Choice]) -> Iterator[Failure]:
    if sum(len(choice.offers) for choice in choices) > MAX_RESULTS_PER_CLAIM:
        yield Failure("wrong-count", f"{claim.metadata.name} got more than {MAX_RESULTS_PER_CLAIM} devices")
    for constraint in claim.spec.devices.constraints:
        attribute = constraint.match_attribute or constraint.distinct_attribute
        bound = [choice for choice in choices if applies(constraint.requests, choice.name)]
        sets = [values(choice.demand, offer, attribute) for choice in bound for offer in choice.offers]
        if constraint.match_attribute:
            holds = not sets or bool(frozenset.intersection(*sets))
        else:
            holds = all(sets) and all(a.isdisjoint(b) for a, b in itertools.combinations(sets, 2))
        if not holds:
            word = "match" if constraint.match_attribute else "differ"
            yield Failure("constraint-broken", f"{', '.join(map(str, bound))} do not {word} in {attribute}")


def applies(requests: Sequence[str], name: str) -> bool:
    """Whether a constraint or config that lists `requests` covers the request or subrequest `name`."""
    return not requests or name in requests or name.partition("/")[0] in requests


def _uses(choices: Iterable[Choice]) -> list[Use]:
    return [(offer, consumption(choice.demand, offer) or {}) for choice in choices for offer in choice.offers]


def _held(case: Case) -> list[Use]:
    return [
        (offer, {name: parse_quantity(each) for name, each in offer.named(result.consumed_capacity).items()})
        for result in _held_results(case)
        for offer in offers(case)
        if offer.id == (result.driver, result.pool, result.device)
    ]


def _overuse(case: Case, uses: Sequence[Use]) -> Iterator[Failure]:
    times = Counter(offer.id for offer, _ in uses)
    drawn: dict[tuple[str, str, str, str], Fraction] = defaultdict(Fraction)
    in_use = {offer.id: offer for offer, _ in uses}.values()
    for offer in in_use:
        if times[offer.id] > 1 and not offer.shareable:
            yield Failure("device-in-use", f"{offer.device.name} is allocated {times[offer.id]} times")
        for name, capacity in offer.named(offer.device.capacity).items():
            used = sum(taken.get(name, 0) for each, taken in uses if each == offer)
            if used > parse_quantity(capacity.value):
                yield Failure(
                    "capacity-overdrawn", f"{offer.device.name} gives more than its {capacity.value}"
                )
        # However often a device is shared, it draws its counters once.
        for draw in offer.device.consumes_counters:
            for name, counter in draw.counters.items():
                drawn[(*offer.id[:2], draw.counter_set, name)] += parse_quantity(counter.value)
    budgets = {
        (spec.driver, spec.pool.name, counter_set.name, name): parse_quantity(counter.value)
        for spec in current_slices(case)
        for counter_set in spec.shared_counters
        for name, counter in counter_set.counters.items()
    }
    for key, amount in drawn.items():
        if amount > budgets.get(key, 0):
            yield Failure(
                "counter-overdrawn", f"{amount} is drawn from {key[2]}, which has {budgets.get(key, 0)}"
            )
    yield from _mixed_groups(in_use)


def _mixed_groups(in_use: Iterable[Offer]) -> Iterator[Failure]:
    common: dict[tuple[str, str, str], set[str]] = {}
    for offer in in_use:
        for draw in offer.device.consumes_counters:
            groups = set(draw.compatibility_groups or [""])  # To name none is a group of its own.
            common.setdefault((*offer.id[:2], draw.counter_set), groups).intersection_update(groups)
    for (_, _, counter_set), groups in common.items():
        if not groups:
            yield Failure("groups-mixed", f"the devices in use on {counter_set} have no group in common")


def holdings_are_valid(case: Case) -> bool:
    return not any(_overuse(case, _held(case)))
