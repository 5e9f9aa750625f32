"""Generate the stubs in dra_protos from the .proto files beside this script.

python protos/generate.py [DIRECTORY]
"""

import sys
import sysconfig
from pathlib import Path

from grpc_tools import protoc

SOURCES = Path(__file__).resolve().parent


def generate(directory: Path) -> int:
    """Writes `directory`/dra_protos and returns the compiler's exit status."""
    type_stubs = Path(sysconfig.get_path("scripts"))
    return protoc.main(
        [
            "protoc",
            f"--proto_path=dra_protos={SOURCES}",  # Makes the stubs import each other by their package.
            f"--plugin={type_stubs / 'protoc-gen-mypy'}",
            f"--plugin={type_stubs / 'protoc-gen-mypy_grpc'}",
            f"--python_out={directory}",
            f"--grpc_python_out={directory}",
            f"--mypy_out=quiet:{directory}",
            f"--mypy_grpc_out=quiet:{directory}",
            *(f"dra_protos/{source.name}" for source in sorted(SOURCES.glob("*.proto"))),
        ]
    )


if __name__ == "__main__":
    sys.exit(generate(Path(sys.argv[1]) if sys.argv[1:] else SOURCES))
