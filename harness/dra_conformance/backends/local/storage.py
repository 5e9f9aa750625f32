"""Objects as they lie in etcd, behind the API server's back."""

import json
import os
import subprocess

from dra_api.errors import DraError
from dra_api.kinds import REFERENCE_GROUP, Json, Kind
from dra_conformance.backends.local.site import Site


def read(site: Site, kind: Kind, name: str, namespace: str | None) -> Json:
    key = _key(kind, name, namespace)
    value = _etcdctl(site, "get", "--print-value-only", "--", key)
    if not value:
        raise DraError(f"etcd holds nothing under {key}")
    stored: Json = json.loads(value)
    return stored


def write(site: Site, kind: Kind, name: str, namespace: str | None, stored: Json) -> None:
    _etcdctl(site, "put", "--", _key(kind, name, namespace), value=json.dumps(stored))


def _key(kind: Kind, name: str, namespace: str | None) -> str:
    custom_group = kind.group if kind.group == REFERENCE_GROUP else None
    plural = "minions" if kind.plural == "nodes" else kind.plural
    return "/".join(filter(None, ("/registry", custom_group, plural, namespace, name)))


def _etcdctl(site: Site, *arguments: str, value: str = "") -> str:
    result = subprocess.run(
        [site.tool("etcdctl"), f"--endpoints=unix://{site.etcd_socket}", "--dial-timeout=30s", *arguments],
        env={name: setting for name, setting in os.environ.items() if not name.startswith("ETCD")},
        input=value,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        raise DraError(f"etcdctl {arguments[0]} failed: {result.stderr.strip()}")
    return result.stdout
