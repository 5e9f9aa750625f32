"""Keeps the modules that earlier releases had importable under their old names."""

import importlib
import importlib.machinery
import sys
from types import ModuleType

_MOVED = {
    "backends.base": "model.cluster",
    "behaviours": "scenario.behaviours",
    "binaries": "host.binaries",
    "features": "model.features",
    "flavors": "model.flavors",
    "flavors.model": "model.flavors.model",
    "history": "judge.history",
    "known_issues": "judge.known_issues",
    "needs": "scenario.needs",
    "timeouts": "model.timeouts",
}


class OldNames:
    """A finder and loader for `sys.meta_path`. An old name gives the same module as the new one."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        package, _dot, inner = name.partition(".")
        is_ours = package == __package__ and inner in _MOVED
        return importlib.machinery.ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, _spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new_name = _MOVED[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = importlib.import_module(f"{__package__}.{new_name}")
