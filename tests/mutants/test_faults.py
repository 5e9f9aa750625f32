import importlib.util
import re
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


def test_every_must_of_the_driver_contract_has_a_fault():
    rows = Path(importlib.util.find_spec("dra_suites").origin).with_name("driver_contract").glob("test_*.py")
    musts = {id for path in rows for id in re.findall(r'"(DRV-\d+)".*\n@must', path.read_text())}

    assert musts == {id for fault in load_faults() if fault.is_for_check_driver for id in fault.suspects}
