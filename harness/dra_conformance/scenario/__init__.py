"""The vocabulary that tests are written in. `dra_conformance.testing` is its public face."""

from dra_conformance.scenario.scenario import Scenario

__all__ = ["Scenario"]
