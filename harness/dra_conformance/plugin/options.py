"""The --dra-* options, and what they ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pytest

from dra_api.errors import DraError
from dra_conformance import timeouts
from dra_conformance.backends.base import Backend, Setup, Target
from dra_conformance.known_issues import KnownIssue, load_known_issues
from dra_conformance.markers import MARKERS


@dataclass(frozen=True)
class Choices:
    setup: Setup
    known_issues: list[KnownIssue]
    strict: bool
    report_dir: Path | None
    """The folder of this flavor and target."""


_CHOICES = pytest.StashKey[Choices]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("dra", "Kubernetes DRA conformance").addoption
    add("--dra-flavor", default="all-on", metavar="NAME|FILE", help="versions, gates and APIs (all-on)")
    add("--dra-target", default="upstream", choices=get_args(Target), help="who schedules and evicts")
    add("--dra-backend", default="local", choices=get_args(Backend), help="where the cluster comes from")
    add("--dra-kubernetes", metavar="VERSION", help="in place of the flavor's, as in 1.37 or latest")
    add("--dra-no-build", action="store_true", help="never build a release with Go")
    add("--dra-allow-crashes", action="store_true", help="run tests that are known to crash a component")
    add("--dra-bin-dir", type=Path, metavar="DIR", help="binaries that replace the downloaded ones")
    add("--dra-kubeconfig", type=Path, metavar="FILE", help="of an existing cluster")
    add("--dra-context", metavar="NAME", help="in that kubeconfig")
    add("--dra-scheduler-name", metavar="NAME", help="the scheduler that pods ask for")
    add("--dra-driver-image", metavar="IMAGE", help="the driver's image, on kind or an existing cluster")
    add("--dra-node-image", metavar="IMAGE", help="kind's node image")
    add("--dra-keep", action="store_true", help="keep the kind cluster")
    add("--dra-yes", action="store_true", help="agree to run on an existing cluster")
    add("--dra-strict", action="store_true", help="count known issues as failures")
    add("--dra-known-issues", type=Path, action="append", default=[], metavar="FILE", help="your own")
    add("--dra-report-dir", type=Path, metavar="DIR", help="write DIR/<flavor>-<target>/report.json and more")
    add("--dra-plan", type=Path, metavar="FILE", help="internal: list the collected behaviours here")
    add("--dra-progress-fd", type=int, metavar="FD", help="internal: tell of progress here")


@pytest.hookimpl(tryfirst=True)  # The JUnit and Allure plugins read their options in this same hook.
def pytest_configure(config: pytest.Config) -> None:
    markers = MARKERS | dict.fromkeys(("behaviour", "needs", "minors_back"), "see dra_conformance.testing")
    for name, meaning in markers.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if config.option.dra_report_dir and (folder := choices(config).report_dir):
        config.option.xmlpath = config.option.xmlpath or str(folder / "junit.xml")
        if not getattr(config.option, "allure_report_dir", None):
            config.option.allure_report_dir = str(folder / "allure-results")
            config.option.clean_alluredir = not is_worker(config)


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def choices(config: pytest.Config) -> Choices:
    if _CHOICES not in config.stash:
        try:
            config.stash[_CHOICES] = _read(config)
        except DraError as error:
            pytest.exit(str(error), returncode=2)
    return config.stash[_CHOICES]


def _read(config: pytest.Config) -> Choices:
    from dra_conformance import flavors
    from dra_conformance.backends.releases import asked_release

    def absolute(path: Path | None) -> Path | None:
        return path and config.invocation_params.dir / path

    option = config.option
    timeouts.patience()
    flavor = flavors.load(option.dra_flavor)
    folder = absolute(option.dra_report_dir and option.dra_report_dir / f"{flavor.name}-{option.dra_target}")
    setup = Setup(
        flavor,
        option.dra_backend,
        option.dra_target,
        bin_dir=absolute(option.dra_bin_dir),
        kubeconfig=absolute(option.dra_kubeconfig),
        context=option.dra_context,
        scheduler_name=option.dra_scheduler_name,
        driver_image=option.dra_driver_image,
        node_image=option.dra_node_image,
        keep=option.dra_keep,
        confirmed=option.dra_yes,
        log_dir=folder and folder / "logs",
        kubernetes=asked_release(option.dra_kubernetes, option.dra_flavor),
        may_build=not option.dra_no_build,
    )
    return Choices(setup, load_known_issues(option.dra_known_issues), option.dra_strict, folder)
