"""The `kind` program, aimed at one cluster and at a kubeconfig of our own."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from dra_conformance import binaries
from dra_driver.deploy.engine import PROVIDER_VARIABLE, Engine, run


class KindTool:
    def __init__(self, engine: Engine, cluster: str, kubeconfig: Path) -> None:
        self.program = Path(shutil.which("kind") or binaries.find("kind"))
        self.cluster = cluster
        self.kubeconfig = kubeconfig
        self._engine = engine

    def create(self, config: Path, image: str) -> None:
        # Nodes that failed are retained for their logs.
        self._run(
            "create the kind cluster",
            "create",
            "cluster",
            f"--config={config}",
            f"--image={image}",
            "--retain",
        )

    def load(self, image: str, nodes: Sequence[str]) -> None:
        """Through an archive, which works with every engine."""
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder, "image.tar")
            self._engine.run(f"save {image}", "save", f"--output={archive}", "--", image)
            self._run(f"load {image}", "load", "image-archive", archive, f"--nodes={','.join(nodes)}")

    def export_logs(self, folder: Path) -> None:
        self._run("collect the cluster's logs", "export", "logs", folder.absolute())

    def delete(self) -> None:
        self._run(f"delete the kind cluster {self.cluster}", "delete", "cluster")

    def _run(self, what: str, *arguments: str | Path) -> None:
        env = {"KUBECONFIG": str(self.kubeconfig)}
        if self._engine.program != "docker":  # Or kind would take a docker client that has no engine.
            env[PROVIDER_VARIABLE] = self._engine.program
        run(what, [self.program, *arguments, f"--name={self.cluster}"], env=env)
