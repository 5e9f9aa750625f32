"""Tests what Dynamic Resource Allocation really does on a Kubernetes cluster.

PYTEST_DONT_REWRITE: `run` imports this package before pytest, which would otherwise warn of that.
"""

import sys

from dra_conformance.moved import OldNames

sys.meta_path.insert(0, OldNames())
