"""The built-in plugins, and the way to find those of third parties."""

from importlib.metadata import entry_points

from dra_api.errors import InputError
from dra_reference.gates import DRA, POD_GROUPS, WORKLOADS
from dra_reference.scheduler.framework import Plugin, Settings
from dra_reference.scheduler.plugins.admission import SchedulingGates, Unsupported
from dra_reference.scheduler.plugins.devices import Devices
from dra_reference.scheduler.plugins.node_fit import NodeAffinity, NodeTaints
from dra_reference.scheduler.plugins.pod_affinity import PodAffinity
from dra_reference.scheduler.plugins.pod_groups import PodGroups
from dra_reference.scheduler.plugins.resources import NodeResources

ENTRY_POINT_GROUP = "dra_reference.plugins"


def built_in_plugins(settings: Settings) -> list[Plugin]:
    """Cheap checks come first, because the first objection to a node ends its examination."""
    groups = [PodGroups] if WORKLOADS in settings.gates or POD_GROUPS in settings.gates else []
    plugins = [SchedulingGates, Unsupported, *groups, NodeAffinity, NodeTaints, NodeResources, PodAffinity]
    return [plugin(settings) for plugin in ([*plugins, Devices] if DRA in settings.gates else plugins)]


def installed_plugin(name: str) -> type[Plugin]:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise InputError(
            f"no plugin {name!r} is installed; there is: {', '.join(sorted(installed.names)) or 'none'}"
        )
    source = installed[name].value
    try:
        plugin = installed[name].load()
    except Exception as error:
        raise InputError(f"cannot load plugin {name!r} from {source}: {error!r}; reinstall it") from error
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin) and getattr(plugin, "name", "") == name):
        raise InputError(
            f"{source} must be a subclass of dra_reference.scheduler.Plugin with name = {name!r}"
        )
    return plugin
