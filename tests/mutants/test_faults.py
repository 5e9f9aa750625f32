import importlib.util
from pathlib import Path

import pytest

from tests.mutants.planting import load_faults


@pytest.mark.parametrize("fault", load_faults(), ids=lambda fault: fault.name)
def test_a_fault_still_fits_the_source(fault):
    package, _, file = fault.file.partition("/")
    source = (Path(importlib.util.find_spec(package).origin).parent / file).read_text()

    faulty = fault.applied_to(source)

    assert faulty != source
    compile(faulty, fault.file, "exec")
