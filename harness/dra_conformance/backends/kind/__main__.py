"""`python -m dra_conformance.backends.kind FOLDER` writes the kind config of each shipped flavor."""

import argparse
from pathlib import Path

from dra_conformance.backends.kind.config import render
from dra_conformance.model import flavors

parser = argparse.ArgumentParser(prog="python -m dra_conformance.backends.kind", description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)
for flavor in flavors.shipped():
    (folder / f"{flavor.name}.yaml").write_text(render(flavor))
