"""Devices for telling what a rule's selector or a patch's filter picks by name."""

from dra_conformance.testing import count, device, where


class TwoDrivers:
    """The device `target`, and three that differ from it in one name each.

    The names of pool and device are unique in the cluster, so a selector may leave out the driver.
    """

    def __init__(self, scenario):
        self._scenario = scenario
        self.pool, self.device = f"{scenario.name}-pool", f"{scenario.name}-device"
        other_driver = scenario.driver_named("nic")
        self._classes = {"other_driver": scenario.device_class(driver=other_driver)}
        scenario.publish(
            [device(self.device, id="target"), device("other", id="other_device")], pool=self.pool
        )
        scenario.publish([device(self.device, id="other_pool")])
        scenario.publish([device(self.device, id="other_driver")], pool=self.pool, driver=other_driver)

    def schedulable(self, *expressions):
        """Those of the four that a pod gets if it also asks for `expressions`."""
        requests = {
            name: count(1, where(id=name), *expressions, of=self._classes.get(name))
            for name in ("target", "other_driver", "other_pool", "other_device")
        }
        return self._scenario.schedulable(**requests)
