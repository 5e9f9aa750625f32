"""`dra-driver image` and `dra-driver manifests`."""

import argparse
import sys

import yaml

from dra_driver.deploy.engine import Engine
from dra_driver.deploy.image import BASE_VARIABLE, DEFAULT_BASE, build_image
from dra_driver.deploy.manifests import DEFAULT_KUBELET_DIR, Deployment


def image(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="dra-driver image", description="Build the driver's image with Docker or Podman; print its name."
    )
    parser.add_argument("--tag", metavar="IMAGE", help="default: a name made from its content")
    parser.add_argument("--base", metavar="IMAGE", help=f"default: ${BASE_VARIABLE}, else {DEFAULT_BASE}")
    options = parser.parse_args(arguments)
    print(build_image(Engine.find(), options.tag, options.base))


def manifests(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="dra-driver manifests", description="Print the agent's DaemonSet and its rights, as YAML."
    )
    add = parser.add_argument
    add("--image", required=True, help="as built by `dra-driver image`")
    add("--node", action="append", default=[], metavar="NAME", help="may be repeated (default: every node)")
    add("--kubelet-dir", default=DEFAULT_KUBELET_DIR, metavar="DIR", help="default: %(default)s")
    options = parser.parse_args(arguments)
    deployment = Deployment(options.image, nodes=options.node, kubelet_dir=options.kubelet_dir)
    yaml.safe_dump_all(deployment.manifests(), sys.stdout, sort_keys=False)
