"""Dynamic Resource Allocation: finds devices for a pod's claims, and reserves them before it is bound."""

from dra_reference.scheduler.plugins.devices.plugin import Devices

__all__ = ["Devices"]
