"""One line of the plan."""

import msgspec


class Entry(msgspec.Struct, frozen=True, rename="camel"):
    id: str
    feature: str
    promise: str
    needs: tuple[str, ...]
    test: str
    """As in `taints/test_rules.py::test_name`."""
    markers: tuple[str, ...]
    """Those of any of its cases."""
