"""The container engine's command line. Docker, Podman and nerdctl agree on all that is used here."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dra_api.errors import DraError

PROVIDER_VARIABLE = "KIND_EXPERIMENTAL_PROVIDER"
_PROGRAMS = ("docker", "podman", "nerdctl")
_LINES_SHOWN = 15
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class CommandError(DraError):
    """A program failed. The first line is the cause; the end of its output may follow."""


def run(what: str, command: Sequence[str | Path], *, env: Mapping[str, str] | None = None) -> str:
    """The command's output. `what` completes "cannot ..." if it fails."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | dict(env or {}),
            check=False,
        )
    except OSError as error:
        raise CommandError(f"cannot {what}: {command[0]}: {error.strerror}") from error
    if result.returncode:
        output = _COLOUR.sub("", result.stdout + result.stderr)
        lines = [line for line in output.splitlines() if line.strip()]
        errors = (line for line in lines if line.lower().startswith("error"))
        cause = next(errors, lines[-1] if lines else f"exit status {result.returncode}")
        context = lines[-_LINES_SHOWN:] if len(lines) > 1 else []
        raise CommandError("\n".join([f"cannot {what}: {cause}", *context]))
    return result.stdout


@dataclass(frozen=True)
class Engine:
    program: str

    @classmethod
    def find(cls) -> Self:
        """The first that answers, or the one that kind is told to use."""
        chosen = os.environ.get(PROVIDER_VARIABLE)
        candidates = (chosen,) if chosen else _PROGRAMS
        causes = []
        for program in filter(shutil.which, candidates):
            try:
                run(f"use {program}", [program, "ps", "--quiet"])
                return cls(program)
            except CommandError as error:
                causes.append(str(error).splitlines()[0])
        cause = "; ".join(causes) or f"there is no {' or '.join(candidates)} on PATH"
        raise CommandError(f"no container engine is running; start Docker or Podman ({cause})")

    def run(self, what: str, *arguments: str | Path) -> str:
        return run(what, [self.program, *arguments])

    def has_image(self, image: str) -> bool:
        try:
            self.run("inspect", "image", "inspect", "--", image)
        except CommandError:
            return False
        return True

    def ensure_image(self, image: str, remedy: str) -> None:
        if self.has_image(image):
            return
        try:
            self.run("be pulled", "pull", "--", image)
        except CommandError as error:
            cause = str(error).splitlines()[0]
            raise CommandError(f"image {image} is missing; {remedy} (it {cause})") from error
