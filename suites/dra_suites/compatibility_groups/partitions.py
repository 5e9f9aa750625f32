"""Partitions of a card that name their compatibility groups."""

from dra_conformance.testing import PARTITIONABLE_DEVICES, count, device, feature, where

GROUPS = [feature("compatibility_groups"), PARTITIONABLE_DEVICES]
CARD = {"card": {"slots": 8}}


def draw(*groups, on="card", slots=1):
    named = {"compatibilityGroups": list(groups)} if groups else {}
    return {"counterSet": on, "counters": {"slots": {"value": str(slots)}}, **named}


def drawing(name, *draws, fields=None, **more):
    """A device that `named` can ask for."""
    return device(name, id=name, fields={"consumesCounters": list(draws)} | (fields or {}), **more)


def partition(name, *groups, **more):
    return drawing(name, draw(*groups), **more)


def named(name, **options):
    return count(1, where(id=name), **options)


def asking(scenario, name, **options):
    """A pod that asks for this device."""
    return scenario.pod(scenario.claim(gpu=named(name, **options)))


def holding(scenario, name, **options):
    pod = asking(scenario, name, **options)
    pod.wait_scheduled()
    return pod
