"""Requests that derive attributes."""

from dra_conformance.testing import ATTRIBUTES, feature

DERIVED = feature("derived_attributes")
KEY = "derived/key"
NUMA = f"{ATTRIBUTES}.numa"


def deriving(demand, expression, name=KEY):
    """The request or alternative, with one more derived attribute."""
    derived = [*demand.get("derivedAttributes", ()), {"name": name, "expression": expression}]
    return demand | {"derivedAttributes": derived}
