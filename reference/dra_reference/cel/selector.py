"""A compiled selector, which remembers its verdicts."""

import itertools
from collections.abc import Hashable, Set
from functools import lru_cache
from typing import Any

from dra_api.types import Device
from dra_reference.cel.errors import EvaluationError
from dra_reference.cel.reads import Lookalikes, spellings

_SELECTORS_KEPT = 256
_VERDICTS_KEPT = 2**17
_verdicts: dict[Hashable, bool | str] = {}
"""Of all selectors together, so that one may have many while memory stays bounded."""
_serial_numbers = itertools.count()


class CompiledSelector:
    def __init__(self, expression: str) -> None:
        from dra_reference.cel.program import Program  # Loading CEL and protobuf takes 0.1 s.

        self._program = Program(expression)
        self._serial_number = next(_serial_numbers)
        self._compared: dict[str, list[tuple[int, Set[str]]]] = {}
        self.expression = expression
        self.reads = self._program.reads

    def matches(self, driver: str, device: Device) -> bool:
        """Raises `EvaluationError` if the expression fails on this device."""
        (alone,) = self.reads.group(driver, [device])
        return self.matches_group(driver, alone)

    def matches_group(self, driver: str, group: Lookalikes) -> bool:
        """`matches` for all devices of a group that `self.reads` made."""
        question = self._question(driver, group)
        verdict = _verdicts.get(question)
        if verdict is None:
            try:
                verdict = self._program.run(driver, group.example)
            except EvaluationError as error:
                verdict = str(error.args[0])
            if len(_verdicts) >= _VERDICTS_KEPT:
                _verdicts.clear()
            _verdicts[question] = verdict
        if isinstance(verdict, str):
            raise EvaluationError(verdict)
        return verdict

    def _question(self, driver: str, group: Lookalikes) -> Hashable:
        """To `uuid == "a"`, all other strings are alike."""
        if (compared := self._compared.get(driver)) is None:
            names = (key.rpartition("/")[2] for key in spellings(self.reads.attributes, driver))
            literals = self._program.literals
            compared = self._compared[driver] = [
                (n, literals[k]) for n, k in enumerate(names) if k in literals
            ]
        seen: list[Any] = [*group.fingerprint, self._serial_number]
        for position, strings in compared:
            if (value := seen[position]) and value.string is not None and value.string not in strings:
                seen[position] = "another string"
        return tuple(seen)


@lru_cache(maxsize=_SELECTORS_KEPT)
def compile_selector(expression: str) -> CompiledSelector:
    """Raises `CompileError`. The result may be used from any thread."""
    return CompiledSelector(expression)
