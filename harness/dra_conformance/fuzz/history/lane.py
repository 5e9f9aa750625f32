"""One history's share of the cluster: a namespace, a driver and a class. It does the steps, and looks."""

import contextlib
import json
import time
from typing import assert_never

from dra_api import kinds
from dra_api.errors import ConflictError, DraError, NotFoundError
from dra_api.kinds import Json
from dra_conformance import targets
from dra_conformance.backends.local.owned import OwnedCluster
from dra_conformance.fuzz.history import steps as s
from dra_conformance.fuzz.history.sight import Sight
from dra_conformance.judge.history import dig
from dra_conformance.judge.invariants import DriverLog
from dra_conformance.scenario import builders as b
from dra_conformance.scenario.drivers import Drivers
from dra_conformance.scenario.pods import pod_spec
from dra_conformance.scenario.stage import Stage
from dra_driver.config import DriverConfig, PoolConfig

_TOLERATIONS = {
    "": [],
    "no-execute": [b.toleration(b.NO_EXECUTE)],
    "any-effect": [b.toleration()],
    "for-a-while": [b.toleration(b.NO_EXECUTE, seconds=s.TOLERATED_SECONDS)],
}
_COUNTERS = "halves"
_NUDGE_SECONDS = 1.5


class Lane:
    def __init__(self, cluster: OwnedCluster, *, extended: bool) -> None:
        self._cluster, self._stage = cluster, Stage(cluster, "fuzz", None, own_cluster=False)
        self._node, self._driver = cluster.description.kubelets[0].node, self._stage.driver_name("gpu")
        self._published, self._taints = s.Publish(s.PLAIN_DEVICES), dict[str, str]()
        self._is_impaired, self._class_selects, self._nudged = False, True, 0.0
        self._resource = f"{self._driver}/device"
        spec = self._class_spec() | ({"extendedResourceName": self._resource} if extended else {})
        self._stage.create(kinds.CLASS, {"metadata": {"name": self._stage.name}, "spec": spec})
        self._drivers = Drivers(self._stage)
        self._plugin = self._drivers.add(self._node, DriverConfig(name=self._driver, pools=self._pools()), "")
        self._plugin.start()

    def close(self) -> None:
        self._stage.stop_watching()
        self._drivers.release_faults()
        self._stage.remove_objects(keep_idle=False)
        self._drivers.remove(after_unprepare=False)

    def do(self, step: s.Step) -> None:
        with contextlib.suppress(ConflictError, NotFoundError):
            self._do(step)

    def wind_down(self) -> None:
        if self._stage.has_namespace:
            self._stage.api(kinds.POD).delete_collection()

    @property
    def activity(self) -> int:
        """Grows with everything that happens."""
        return len(self._stage.history)

    def look(self, *, thoroughly: bool = False) -> Sight:
        """Only a thorough look has the containers, and objects that explain each other."""
        stage, containers = self._stage, []
        if thoroughly:
            records = self._cluster.runtime_records(self._node)
            containers = [each for each in records if each.namespace == f"dra-{stage.name}"]
            stage.catch_up(lambda kind: kind == kinds.POD)
        pods = [change for change in stage.history if change.kind == kinds.POD]
        if thoroughly:
            stage.catch_up(lambda kind: kind != kinds.POD)
        others = [change for change in stage.history if change.kind != kinds.POD]
        state = self._plugin.state()
        return Sight(
            sorted(pods + others, key=lambda change: change.time),
            [DriverLog(self._driver, self._node, state.calls)],
            one_store=True,
            now=time.time(),
            prepared=state.prepared,
            offered=self._published.devices,
            class_selects=self._class_selects,
            driver_is_impaired=self._is_impaired,
            containers=containers,
        )

    def nudge(self, sight: Sight) -> None:
        """After a failed prepare, the kubelet would take up to a minute and a half to try again."""
        if time.monotonic() < self._nudged + _NUDGE_SECONDS:
            return
        self._nudged = time.monotonic()
        for pod in sight.latest(kinds.POD):
            if dig(pod, "spec.nodeName") and dig(pod, "status.phase") == "Pending":
                with contextlib.suppress(NotFoundError):
                    mark = {"annotations": {"dra-conformance.dev/nudge": self._stage.numbered("nudge")}}
                    self._stage.api(kinds.POD).patch(pod["metadata"]["name"], {"metadata": mark})

    def _do(self, step: s.Step) -> None:
        stage = self._stage
        match step:
            case s.AddClaim():
                self._add_claim(step)
            case s.DeleteClaim(name):
                stage.api(kinds.TEMPLATE if name == s.TEMPLATE else kinds.CLAIM).delete(name)
            case s.AddPod():
                self._add_pod(step)
            case s.EndPod(name):
                uid = stage.api(kinds.POD).get(name)["metadata"]["uid"]
                with contextlib.suppress(DraError):  # It is not running.
                    self._cluster.exit_container(self._node, uid)
            case s.DeletePod(name, force):
                stage.api(kinds.POD).delete(name, grace_seconds=0 if force else None)
            case s.Publish() | s.Taint():
                self._publish(step)
            case s.AddRule(name, effect, device):
                spec = {
                    "taint": b.taint(effect),
                    "deviceSelector": b.present(driver=self._driver, device=device),
                }
                stage.create(self._rule_kind, {"metadata": {"name": f"{stage.name}-{name}"}, "spec": spec})
            case s.DeleteRule(name):
                stage.api(self._rule_kind).delete(f"{stage.name}-{name}")
            case s.SetClass(selects):
                self._class_selects = selects
                stage.api(kinds.CLASS).patch(stage.name, {"spec": self._class_spec()})
            case s.ImpairDriver() | s.MendDriver() | s.RestartDriver():
                self._trouble_driver(step)
            case _:
                assert_never(step)

    @property
    def _rule_kind(self) -> kinds.Kind:
        return targets.in_charge_of(self._cluster).rule_kind(self._cluster)

    def _class_spec(self) -> Json:
        driver = self._driver if self._class_selects else "none.dra.test"
        return {"selectors": b.selectors([f"device.driver == {json.dumps(driver)}"])}

    def _add_claim(self, step: s.AddClaim) -> None:
        demand = b.count(step.count, of=self._stage.name, tolerations=_TOLERATIONS[step.tolerates])
        spec = {"devices": {"requests": [{"name": "gpu", "exactly": demand}]}}
        metadata = {"name": step.name}
        if step.name == s.TEMPLATE:
            self._stage.watch(kinds.TEMPLATE)
            self._stage.create(kinds.TEMPLATE, {"metadata": metadata, "spec": {"spec": spec}})
        else:
            self._stage.create(kinds.CLAIM, {"metadata": metadata, "spec": spec})

    def _add_pod(self, step: s.AddPod) -> None:
        uses, limits = list(dict.fromkeys(step.uses)), {self._resource: 1} if step.extended else {}
        main = b.container(*uses, exit_code=0 if step.brief else None, limits=limits)
        spec = pod_spec(self._stage, uses, {"main": main}) | {"terminationGracePeriodSeconds": 1}
        for entry in dig(spec, "resourceClaims", ()):
            if entry["name"] == s.TEMPLATE:
                entry["resourceClaimTemplateName"] = entry.pop("resourceClaimName")
        spec |= {"nodeName": self._node} if step.bound else {}
        self._stage.create(kinds.POD, {"metadata": {"name": step.name}, "spec": spec})

    def _publish(self, step: s.Publish | s.Taint) -> None:
        if isinstance(step, s.Publish):
            self._published = step
        else:
            self._taints[step.device] = step.effect
        self._plugin.set_pools(self._pools())

    def _pools(self) -> tuple[PoolConfig, ...]:
        names = list(dict.fromkeys(self._published.devices))
        draws = {"whole": 2} | dict.fromkeys(s.PARTS_OF_WHOLE, 1) if "whole" in names else {}
        devices = tuple(
            b.device(
                name,
                taints=[b.taint(effect)] if (effect := self._taints.get(name)) else [],
                consumes={_COUNTERS: {"half": draws[name]}} if name in draws else None,
            )
            for name in names
        )
        counters = ({"name": _COUNTERS, "counters": b.amounts({"half": 2})},) if draws else ()
        pool = PoolConfig(
            devices=devices, counter_sets=counters, devices_per_slice=1 if self._published.split else None
        )
        return (pool,) if names else ()

    def _trouble_driver(self, step: s.ImpairDriver | s.MendDriver | s.RestartDriver) -> None:
        if isinstance(step, s.RestartDriver):
            self._plugin.kill()
            self._plugin.start(wait=False)
        elif isinstance(step, s.ImpairDriver):
            self._is_impaired = True
            (self._plugin.fail if step.fails else self._plugin.hold)(step.method)
        elif self._is_impaired:
            self._is_impaired = False
            self._plugin.resume()
