"""A CDI spec, and when a runtime refuses to load one. The rules are those of the CDI library 1.1."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import inspect

from dra_api.errors import InputError

VERSIONS = ("0.1.0", "0.2.0", "0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.7.0", "0.8.0", "1.0.0", "1.1.0")
_WORD = r"[A-Za-z]([-\w.]*[A-Za-z0-9])?"
_KIND = re.compile(f"{_WORD}/{_WORD}", re.ASCII)
_NAME = re.compile(r"[A-Za-z0-9]([-\w.:]*[A-Za-z0-9])?", re.ASCII)
QUALIFIED_NAME = re.compile(f"{_KIND.pattern}={_NAME.pattern}", re.ASCII)
_HOOKS = ("prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop")

_Unsigned = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
_Given = Annotated[str, msgspec.Meta(min_length=1)]


def _check_variables(entries: tuple[str, ...]) -> None:
    for entry in entries:
        if entry.find("=") < 1:
            raise ValueError(f"the variable {entry!r} is not NAME=VALUE")


def _check_distinct(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} {name} stands {count} times")


class _Part(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    pass


class DeviceNode(_Part, frozen=True):
    path: _Given
    host_path: str = ""
    type: str = ""
    major: int = 0
    minor: int = 0
    file_mode: _Unsigned | None = None
    permissions: str = ""
    uid: _Unsigned | None = None
    gid: _Unsigned | None = None

    def __post_init__(self) -> None:
        if self.type not in ("", "b", "c", "u", "p"):
            raise ValueError(f"the type {self.type!r} is none of b, c, u and p")
        if self.permissions != "none" and self.permissions.strip("rwm"):
            raise ValueError(f"the permissions {self.permissions!r} are not made of r, w and m")


class Mount(_Part, frozen=True):
    host_path: _Given
    container_path: _Given
    options: tuple[str, ...] = ()
    type: str = ""


class Hook(_Part, frozen=True):
    hook_name: str
    path: _Given
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    timeout: int | None = None

    def __post_init__(self) -> None:
        if self.hook_name not in _HOOKS:
            raise ValueError(f"the hook {self.hook_name!r} is none of {', '.join(_HOOKS)}")
        _check_variables(self.env)


class NetDevice(_Part, frozen=True):
    host_interface_name: _Given
    name: _Given


class IntelRdt(_Part, frozen=True):
    clos_id: str = msgspec.field(name="closID", default="")
    l3_cache_schema: str = ""
    mem_bw_schema: str = ""
    schemata: tuple[str, ...] | None = None
    enable_monitoring: bool = False

    def __post_init__(self) -> None:
        if self.clos_id != "/" and (
            self.clos_id in (".", "..") or not re.fullmatch("[^/\n]{0,4095}", self.clos_id)
        ):
            raise ValueError(f"the closID {self.clos_id!r} is no file name")


class Edits(_Part, frozen=True):
    """What is done to a container."""

    env: tuple[str, ...] = ()
    device_nodes: tuple[DeviceNode, ...] = ()
    mounts: tuple[Mount, ...] = ()
    hooks: tuple[Hook, ...] = ()
    net_devices: tuple[NetDevice, ...] = ()
    additional_gids: tuple[_Unsigned, ...] = ()
    intel_rdt: IntelRdt | None = None

    def __post_init__(self) -> None:
        _check_variables(self.env)
        _check_distinct("host interface", [each.host_interface_name for each in self.net_devices])
        _check_distinct("interface name", [each.name for each in self.net_devices])

    @property
    def variables(self) -> dict[str, str]:
        return dict(entry.split("=", 1) for entry in self.env)

    def then(self, later: "Edits") -> "Edits":
        """Both, applied in turn. A later variable, device node or mount replaces one in its place."""
        interfaces = {each.host_interface_name: each for each in self.net_devices + later.net_devices}
        return Edits(
            tuple(f"{name}={value}" for name, value in (self.variables | later.variables).items()),
            tuple({each.path: each for each in self.device_nodes + later.device_nodes}.values()),
            tuple({each.container_path: each for each in self.mounts + later.mounts}.values()),
            self.hooks + later.hooks,
            tuple({each.name: each for each in interfaces.values()}.values()),
            tuple(dict.fromkeys(self.additional_gids + later.additional_gids)),
            later.intel_rdt or self.intel_rdt,
        )


class Device(_Part, frozen=True):
    name: str
    container_edits: Edits = Edits()
    annotations: dict[str, str] = {}

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"the name {self.name!r} is not letters and digits, with - _ . : between them")
        if self.container_edits == Edits():
            raise ValueError(f"the device {self.name} has no edit")


class Spec(_Part, frozen=True):
    cdi_version: str
    kind: str
    devices: tuple[Device, ...] = ()
    container_edits: Edits = Edits()
    annotations: dict[str, str] = {}

    def __post_init__(self) -> None:
        if (version := self.cdi_version.removeprefix("v")) not in VERSIONS:
            raise ValueError(
                f"cdiVersion {self.cdi_version!r} was never released; the newest is {VERSIONS[-1]}"
            )
        if not _KIND.fullmatch(self.kind):
            raise ValueError(f"the kind {self.kind!r} is not vendor/class, each starting with a letter")
        if not self.devices:
            raise ValueError("it has no device")
        _check_distinct("device", [each.name for each in self.devices])
        needed, cause = max(self._needs())
        if VERSIONS.index(version) < VERSIONS.index(needed):
            raise ValueError(f"cdiVersion is {version}, but {cause} takes {needed}")

    def _needs(self) -> Iterator[tuple[str, str]]:
        yield "0.3.0", "any spec"
        if any(each.name[0].isdigit() for each in self.devices):
            yield "0.5.0", "a name that starts with a digit"
        if "." in self.kind.partition("/")[2]:
            yield "0.6.0", "a dot in the class"
        if self.annotations or any(each.annotations for each in self.devices):
            yield "0.6.0", "an annotation"
        for edits in (self.container_edits, *(each.container_edits for each in self.devices)):
            rdt = edits.intel_rdt
            uses = {
                ("0.4.0", "a mount's type"): any(each.type for each in edits.mounts),
                ("0.5.0", "a device node's hostPath"): any(each.host_path for each in edits.device_nodes),
                ("0.7.0", "additionalGids"): edits.additional_gids,
                ("0.7.0", "intelRdt"): rdt,
                ("1.1.0", "netDevices"): edits.net_devices,
                ("1.1.0", "schemata or enableMonitoring"): rdt
                and (rdt.schemata is not None or rdt.enable_monitoring),
            }
            yield from (need for need, used in uses.items() if used)


def parse(name: str, data: bytes) -> Spec:
    """JSON or YAML, whatever its name. InputError says why a runtime would not load it."""
    from dra_api.documents import Source, read_documents  # A runtime starts before it meets any spec.

    document = next(read_documents(Source(name, data)), None)
    if document is None:
        raise InputError(f"{name}: it is empty")
    document.refuse_repeated_keys()
    try:
        return msgspec.convert(_as_go_reads(document.value, _SHAPE), Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}") from error


_SHAPE = inspect.type_info(Spec)


def _as_go_reads(value: Any, shape: inspect.Type) -> Any:
    """It takes field names in any case, null for a field that is absent, and any scalar for a string."""
    match shape, value:
        case inspect.UnionType(types=(first, *_)), _:
            return _as_go_reads(value, first)
        case inspect.StructType(fields=fields), dict():
            known = {field.encode_name.lower(): field for field in fields}
            read = {key: each for key, each in value.items() if key.lower() not in known}
            for key, each in value.items():
                if each is not None and (field := known.get(key.lower())):
                    read[field.encode_name] = _as_go_reads(each, field.type)
            return read
        case inspect.VarTupleType(item_type=item), list():
            return [_as_go_reads(each, item) for each in value]
        case inspect.DictType(value_type=item), dict():
            return {key: _as_go_reads(each, item) for key, each in value.items()}
        case inspect.StrType(), int() | float():
            return str(value).lower()
    return value
