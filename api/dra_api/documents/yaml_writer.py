"""YAML that kubectl reads back as it was meant."""

import contextlib
from collections.abc import Iterable

import yaml

from dra_api.documents.yaml_scalars import resolve
from dra_api.kinds import Json


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """PyYAML leaves bare what only kubectl takes for a boolean or a number, such as `y` and `1e3`."""
        node = super().represent_str(data)
        with contextlib.suppress(ValueError):  # PyYAML quotes `.inf` itself.
            node.style = None if resolve(data) == data else "'"
        return node


_Dumper.add_representer(str, _Dumper.represent_str)


def write_yaml(objects: Iterable[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=200)
