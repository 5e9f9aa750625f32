"""`dra-conformance up`: a local cluster with the fake driver or your own, to try things on by hand."""

import argparse
import contextlib
import json
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import cast

from dra_api.errors import DraError, InputError
from dra_api.kinds import CLASS, Json
from dra_conformance import backends
from dra_conformance.backends import releases
from dra_conformance.backends.local.cluster import LocalCluster
from dra_conformance.backends.local.kubelet import NodeFiles
from dra_conformance.commands import ExitStatus
from dra_conformance.contract.config import Check, CheckConfig, check_command
from dra_conformance.contract.host import Host
from dra_conformance.host import binaries
from dra_conformance.model import options
from dra_conformance.model.cluster import Ability, Cluster, SetupError
from dra_driver.config import DriverConfig, PoolConfig
from dra_driver.control import Plugin

DRIVER = "gpu.example.com"
_MODELS = (("large", "80Gi"), ("large", "80Gi"), ("small", "16Gi"), ("small", "16Gi"))
_CHECK_SECONDS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Standard output gets one line, the path of the kubeconfig, once everything is ready."
    options.add_to_command(parser, "up")
    parser.add_argument(
        "--driver-command", metavar="COMMAND", help="run your driver on each node, as check-driver does"
    )


def run(args: argparse.Namespace) -> int:
    command = None if args.driver_command is None else _split(args.driver_command)
    setup = releases.resolve(options.setup_from(vars(args)))
    if obstacle := releases.obstacle(setup):
        raise InputError(obstacle)
    for notice in setup.notices:
        _tell(notice)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    _tell(f"Starting {setup.flavor.name} on Kubernetes {setup.flavor.kubernetes}, target {args.target}.")
    with backends.start(setup) as started, contextlib.ExitStack() as stack:
        cluster = cast(LocalCluster, started)
        plugins: list[Plugin] = []
        guests: list[Host] = []
        offer = _run_driver(cluster, command, guests, stack) if command else _offer_devices(cluster, plugins)
        kubeconfig = cluster.description.kubeconfig
        _tell(f"Kubernetes {cluster.version} is ready. {offer}\nIn another shell:\n")
        _tell(f"  export KUBECONFIG={shlex.quote(kubeconfig)}")
        kinds = "nodes,resourceslices" if cluster.client.served_versions(CLASS) else "nodes"
        _tell(f"  {_kubectl(cluster)} get {kinds}\n")
        for kubelet in cluster.description.kubelets:
            files = NodeFiles(cluster.site, kubelet.node)
            _tell(f"{kubelet.node}: kubelet folder {files.kubelet_dir}, CDI folder {files.cdi_dir}")
        _tell("\nContainers are simulated, so any image will do. Ctrl-C removes the cluster.")
        try:
            print(kubeconfig, flush=True)
            while True:
                time.sleep(_CHECK_SECONDS)
                cluster.check_alive()
                for guest in guests:
                    if ending := guest.instances[0].process.ending:
                        raise SetupError(f"on {guest.node.name}, the {ending}")
                if dead := next((plugin for plugin in plugins if not plugin.state().pid), None):
                    log = cluster.log_tails().get(f"agent-{dead.node}", "")
                    raise SetupError(
                        f"{dead} has ended, so no pod with a claim would start there\n{log}".strip()
                    )
        except KeyboardInterrupt:
            return ExitStatus.OK


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _split(text: str) -> tuple[str, ...]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--driver-command {text!r}: {error}; quote it as in a shell") from None
    check_command(words)
    return tuple(words)


def _run_driver(
    cluster: LocalCluster, command: tuple[str, ...], started: list[Host], stack: contextlib.ExitStack
) -> str:
    if not cluster.description.kubelets:
        raise SetupError(
            f"no driver can run: {cluster.description.lacks.get(Ability.DRIVER, 'there is no kubelet')}"
        )
    check = Check(command, str(Path.cwd()), "", CheckConfig(1))
    for kubelet in cluster.description.kubelets:
        started.append(stack.enter_context(contextlib.closing(Host(cluster, kubelet.node, check))))
        name = started[-1].start().info.name
    _create_class(cluster, name)
    logs = "".join(f"\n  {each.instances[0].process.log_file}" for each in started)
    return f"{name} runs on each node, and its devices have the class {name.lower()}. Its logs:{logs}"


def _create_class(cluster: Cluster, driver: str) -> None:
    selector = {"cel": {"expression": f"device.driver == {json.dumps(driver)}"}}
    cluster.client.resource(CLASS).create(
        {"metadata": {"name": driver.lower()}, "spec": {"selectors": [selector]}}
    )


def _offer_devices(cluster: Cluster, started: list[Plugin]) -> str:
    """Says what there is to claim."""
    if not cluster.client.served_versions(CLASS):
        return "It does not serve the DRA API."
    _create_class(cluster, DRIVER)
    description = cluster.description
    if Ability.DRIVER in description.lacks or not description.kubelets:
        return f"It has no devices: {description.lacks.get(Ability.DRIVER, 'the flavor has no kubelet')}."
    devices = tuple(_device(index, *each) for index, each in enumerate(_MODELS))
    for kubelet in description.kubelets:
        takes_plugins = kubelet.component.feature_gates.get("DynamicResourceAllocation", True)
        config = DriverConfig(name=DRIVER, pools=(PoolConfig(devices=devices),))
        started.append(cluster.agent(kubelet.node).start_plugin(config, wait=takes_plugins))
    return f"Each node has {len(devices)} devices of class {DRIVER}, with a model and a memory size."


def _device(index: int, model: str, memory: str) -> Json:
    attributes = {"index": {"int": index}, "model": {"string": model}}
    return {"name": f"gpu-{index}", "attributes": attributes, "capacity": {"memory": {"value": memory}}}


def _kubectl(cluster: Cluster) -> str:
    try:
        version = cluster.description.components["kube-apiserver"].version
        return shlex.quote(str(binaries.find("kubectl", version, may_build=False)))
    except DraError:  # Offline, the user's own will do.
        return "kubectl"
