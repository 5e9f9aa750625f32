"""A compiled selector, which remembers its verdicts."""

from collections.abc import Hashable
from functools import lru_cache

from dra_api.types import Device
from dra_reference.cel.errors import EvaluationError
from dra_reference.cel.reads import Lookalikes

_SELECTORS_KEPT = 256
_VERDICTS_KEPT = 512


class CompiledSelector:
    def __init__(self, expression: str) -> None:
        from dra_reference.cel.program import Program  # Loading CEL and protobuf takes 0.1 s.

        self._program = Program(expression)
        self._verdicts: dict[Hashable, bool | str] = {}
        self.expression = expression
        self.reads = self._program.reads

    def matches(self, driver: str, device: Device) -> bool:
        """Raises `EvaluationError` if the expression fails on this device."""
        (alone,) = self.reads.group(driver, [device])
        return self.matches_group(driver, alone)

    def matches_group(self, driver: str, group: Lookalikes) -> bool:
        """`matches` for all devices of a group that `self.reads` made."""
        verdict = self._verdicts.get(group.fingerprint)
        if verdict is None:
            try:
                verdict = self._program.run(driver, group.example)
            except EvaluationError as error:
                verdict = str(error.args[0])
            if len(self._verdicts) >= _VERDICTS_KEPT:
                self._verdicts.clear()
            self._verdicts[group.fingerprint] = verdict
        if isinstance(verdict, str):
            raise EvaluationError(verdict)
        return verdict


@lru_cache(maxsize=_SELECTORS_KEPT)
def compile_selector(expression: str) -> CompiledSelector:
    """Raises `CompileError`. The result may be used from any thread."""
    return CompiledSelector(expression)
