"""Resolves CDI device names as a runtime does. Of a spec's edits, only variables are simulated."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dra_api.errors import DraError


class UnresolvableError(DraError):
    """No spec, or more than one, describes a device."""


def environment_of(devices: Sequence[str], directory: Path) -> dict[str, str]:
    """The variables that the specs in `directory` give to a container with these devices."""
    if not devices:
        return {}
    definitions = defaultdict(list)
    for path in directory.glob("*.json"):
        # Runtimes pass over a spec that is malformed or has just been removed.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for name, variables in list(_devices(json.loads(path.read_bytes()))):
                definitions[name].append(variables)
    if unresolvable := [name for name in devices if len(definitions[name]) != 1]:
        raise UnresolvableError(f"unresolvable CDI devices {', '.join(unresolvable)}")
    return {key: value for name in devices for key, value in definitions[name][0].items()}


def _devices(spec: Any) -> Iterator[tuple[str, dict[str, str]]]:
    for device in spec["devices"]:
        yield f"{spec['kind']}={device['name']}", _variables(spec) | _variables(device)


def _variables(holder: Any) -> dict[str, str]:
    return dict(entry.split("=", 1) for entry in holder.get("containerEdits", {}).get("env", ()))
