"""Pieces of objects, as plain JSON in the shape of resource.k8s.io/v1."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from dra_api.kinds import Json
from dra_api.quantity import Quantity

NO_SCHEDULE = "NoSchedule"
NO_EXECUTE = "NoExecute"
NO_EFFECT = "None"
TAINT_KEY = "dra.test/broken"

# Where a pool can be reached from, if not from one node.
ALL_NODES: Json = {"allNodes": True}
PER_DEVICE: Json = {"perDeviceNodeSelection": True}


def labelled(**labels: str) -> Json:
    """Reachable from the nodes that have these labels."""
    expressions = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    return {"nodeSelector": {"nodeSelectorTerms": [{"matchExpressions": expressions}]}}


def present(**fields: Any) -> Json:
    """Without the fields that are None or empty."""
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


# Devices


def semver(version: str) -> Json:
    return {"version": version}


def attribute(value: str | int | bool | Json) -> Json:
    return (
        value if isinstance(value, dict) else {{str: "string", int: "int", bool: "bool"}[type(value)]: value}
    )


def amounts(quantities: Mapping[str, Quantity | Json]) -> Json:
    """Capacities or counters. A dict, such as one with a request policy, is taken as it is."""
    return {
        name: each if isinstance(each, dict) else {"value": str(each)} for name, each in quantities.items()
    }


def device(
    name: str,
    /,
    *,
    taints: Sequence[Json] = (),
    capacity: Mapping[str, Quantity | Json] | None = None,
    consumes: Mapping[str, Mapping[str, Quantity]] | None = None,
    fields: Json | None = None,
    **attributes: str | int | bool | Json,
) -> Json:
    """`consumes` is by counter set; `fields` are any further fields of the API."""
    return present(
        name=name,
        attributes={key: attribute(value) for key, value in attributes.items()},
        capacity=amounts(capacity or {}),
        taints=list(taints),
        consumesCounters=[{"counterSet": key, "counters": amounts(v)} for key, v in (consumes or {}).items()],
    ) | present(**fields or {})


def devices(number: int, prefix: str = "dev", /, **alike: Any) -> list[Json]:
    """dev-0, dev-1 and so on, each with the arguments of `device`."""
    return [device(f"{prefix}-{index}", **alike) for index in range(number)]


# Taints


def timestamp(seconds_from_now: float = 0) -> str:
    """Rounded down to a second, as the API stores it."""
    return (datetime.now(UTC) + timedelta(seconds=seconds_from_now)).strftime("%Y-%m-%dT%H:%M:%SZ")


def taint(effect: str, key: str = TAINT_KEY, value: str | None = None, *, added: str | None = None) -> Json:
    return present(key=key, value=value, effect=effect, timeAdded=added)


def toleration(
    effect: str | None = None, key: str | None = None, value: str | None = None, *, seconds: int | None = None
) -> Json:
    """Of any effect, key or value that is not given."""
    operator = "Exists" if value is None else "Equal"
    return present(key=key, operator=operator, value=value, effect=effect, tolerationSeconds=seconds)


# Requests

ATTRIBUTES = "device.attributes[device.driver]"
CAPACITY = "device.capacity[device.driver]"


def where(**attributes: str | int | bool) -> str:
    """A CEL expression for the devices that have these attributes."""
    return " && ".join(
        f"{json.dumps(name)} in {ATTRIBUTES} && {ATTRIBUTES}[{json.dumps(name)}] == {json.dumps(value)}"
        for name, value in attributes.items()
    )


def selectors(expressions: Sequence[str]) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def every(
    *expressions: str,
    of: object = None,
    tolerations: Sequence[Json] = (),
    admin: bool = False,
    capacity: Mapping[str, Quantity] | None = None,
) -> Json:
    """All devices that match. `of` is a class or its name; by default the class of the scenario's driver."""
    return present(
        deviceClassName=None if of is None else str(of),
        allocationMode="All",
        selectors=selectors(expressions),
        tolerations=list(tolerations),
        adminAccess=admin or None,
        capacity=capacity and {"requests": {name: str(amount) for name, amount in capacity.items()}},
    )


def count(number: int, *expressions: str, **options: Any) -> Json:
    """So many devices that match, with the options of `every`."""
    return every(*expressions, **options) | {"allocationMode": "ExactCount", "count": number}


def first_available(**alternatives: Json) -> Json:
    return {"firstAvailable": [{"name": api_name(name), **each} for name, each in alternatives.items()]}


def api_name(keyword: str) -> str:
    return keyword.replace("_", "-")


def matching(attribute: str, *requests: str) -> Json:
    """A constraint on these requests, or on all. The attribute's domain is by default the driver's."""
    return present(matchAttribute=attribute, requests=list(requests))


def distinct(attribute: str, *requests: str) -> Json:
    return present(distinctAttribute=attribute, requests=list(requests))


def config(parameters: Json, *requests: str, driver: str | None = None) -> Json:
    """Opaque configuration for these requests, or for all. The driver is by default the scenario's."""
    return present(opaque=present(driver=driver) | {"parameters": parameters}, requests=list(requests))


# Pods


def container(*uses: Any, exit_code: int | None = None, limits: Mapping[str, Quantity] | None = None) -> Json:
    """`uses` are claims, templates, or single requests of them: `claim.request("gpu")`."""
    claims = [use if isinstance(use, dict) else {"name": str(use)} for use in uses]
    return present(
        env=None if exit_code is None else [{"name": "EXIT_CODE", "value": str(exit_code)}],
        resources=present(claims=claims, limits={name: str(n) for name, n in (limits or {}).items()}),
    )
