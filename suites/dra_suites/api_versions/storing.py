"""For behaviours of the API server alone, which hold even where nothing else has DRA on."""

from dra_conformance.testing import Role, behaviour, gate, kinds, served


def in_api_server(name):
    return gate(name, Role.API_SERVER)


def api_behaviour(id, *, needs=()):
    stores_claims = [served(kinds.CLAIM), in_api_server("DynamicResourceAllocation")]
    return behaviour(id, needs=[*stores_claims, *needs], without_dra=True)


def absent_node(scenario):
    """Slices on it reach no scheduler's decision."""
    return f"{scenario.name}-absent"
