"""A thin client over raw JSON.

The `kubernetes` package supplies kubeconfig loading, credentials and proxies. Its models are
not used: they drop unknown fields and are too slow for large slices.
"""

import time
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies

import msgspec
import tenacity
import urllib3

from dra_api.direct import DirectPool
from dra_api.errors import ApiError, InputError, NotFoundError, NotServedError, UnreachableError, api_error
from dra_api.kinds import Json, Kind
from dra_api.resource import Resource
from dra_api.tls import tls_options

if TYPE_CHECKING:
    from kubernetes.client import Configuration

_CONNECT_SECONDS = 10
_POOL_SIZE = 64
_CREDENTIALS_SECONDS = 1
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

Query = Mapping[str, str | int | None]


def _is_throttled(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 429


# The server did nothing with a throttled request, so repeating even a write is safe.
_retry_when_throttled = tenacity.retry(
    retry=tenacity.retry_if_exception(_is_throttled),
    wait=tenacity.wait_random_exponential(multiplier=0.1, max=2),
    stop=tenacity.stop_after_delay(30),
    reraise=True,
)


class Client:
    """A connection to one API server, safe to share between threads."""

    def __init__(self, configuration: "Configuration", *, headers: Mapping[str, str] | None = None) -> None:
        self.configuration = configuration
        self.host: str = configuration.host.rstrip("/")
        self._headers = {"Accept": "application/json", "User-Agent": "dra-conformance", **(headers or {})}
        self._direct = DirectPool(configuration, connect_seconds=_CONNECT_SECONDS)
        self._discovered: dict[str, list[Json]] = {}
        self._credentials: tuple[dict[str, str], float] = {}, 0

    @classmethod
    def from_kubeconfig(
        cls, path: Path | None = None, context: str | None = None, *, user_agent: str = "dra-conformance"
    ) -> Self:
        """Without a path, read the files that kubectl would. They are never written."""
        from kubernetes import client, config  # Takes 0.4 s, which commands that work offline do not pay.

        configuration = client.Configuration()
        try:
            config.load_kube_config(str(path) if path else None, context, configuration, persist_config=False)
        except Exception as error:  # The loader lets through whatever a malformed file causes.
            cause = "no such file" if path and not path.exists() else " ".join(str(error).split())
            name = path or "from $KUBECONFIG or ~/.kube/config"
            raise InputError(f"cannot use kubeconfig {name}: {cause}; check the file and context") from error
        return cls(configuration, headers={"User-Agent": user_agent})

    @classmethod
    def in_cluster(cls, *, user_agent: str = "dra-conformance") -> Self:
        from kubernetes import client, config

        configuration = client.Configuration()
        try:
            config.load_incluster_config(configuration)
        except config.ConfigException as error:
            raise InputError(f"not running in a pod ({error}); pass --kubeconfig") from error
        return cls(configuration, headers={"User-Agent": user_agent})

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        """Another client for the same server, for example to impersonate a user."""
        return type(self)(self.configuration, headers=self._headers | dict(headers))

    def close(self) -> None:
        self._direct.clear()
        if "_pool" in self.__dict__:
            self._pool.clear()

    def resource(self, kind: Kind, namespace: str | None = None, *, version: str | None = None) -> Resource:
        """The objects of a kind, through `version` or else the most preferred one that is served."""
        version = version or next((v for v in kind.versions if self.serves(kind, v)), None)
        if version is None:
            raise NotServedError(f"{self.host} does not serve {kind} in {' or '.join(kind.versions)}")
        return Resource(self, kind, version, namespace)

    def apply(self, obj: Json, *, field_manager: str = "dra-conformance") -> Json:
        """Server-side apply a manifest of any served kind."""
        group, _, version = obj["apiVersion"].rpartition("/")
        for each in self._discover(obj["apiVersion"]):
            if each["kind"] == obj["kind"] and "/" not in each["name"]:
                kind = Kind(obj["kind"], each["name"], group, (version,), each["namespaced"])
                resource = Resource(self, kind, version, obj["metadata"].get("namespace"), as_served=True)
                return resource.apply(obj, field_manager=field_manager)
        raise NotServedError(f"{self.host} does not serve {obj['kind']} in {obj['apiVersion']}")

    def serves(self, kind: Kind, version: str, subresource: str = "") -> bool:
        name = f"{kind.plural}/{subresource}" if subresource else kind.plural
        return any(each["name"] == name for each in self._discover(kind.api_version(version)))

    def served_versions(self, kind: Kind) -> tuple[str, ...]:
        return tuple(version for version in kind.versions if self.serves(kind, version))

    def forget_discovery(self) -> None:
        """Call when the served APIs may have changed."""
        self._discovered.clear()

    def get_json(self, path: str) -> Any:
        return msgspec.json.decode(self.request("GET", path).data)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        """Send one request. `timeout` bounds each silence, not the whole exchange."""
        parameters = query and urlencode({key: value for key, value in query.items() if value is not None})
        target = f"{path}?{parameters}" if parameters else path
        content = b"" if body is None else msgspec.json.encode(body)
        send = partial(self._send, method, target, content, headers or {}, timeout, stream=stream)
        try:
            return send()
        except ApiError as error:  # Setting up the retries is too dear for every request.
            if not _is_throttled(error):
                raise
        return _retry_when_throttled(send)()

    def credentials(self) -> dict[str, str]:
        """The headers that authenticate a request. A token that has expired is renewed first."""
        headers, fresh_until = self._credentials
        if time.monotonic() >= fresh_until:  # Asking the kubeconfig loader costs half as much as a request.
            settings: Mapping[str, Any] = self.configuration.auth_settings()
            headers = {auth["key"]: auth["value"] for auth in settings.values()}
            self._credentials = headers, time.monotonic() + _CREDENTIALS_SECONDS
        return dict(headers)

    def _send(
        self,
        method: str,
        target: str,
        body: bytes,
        headers: Mapping[str, str],
        timeout: float,
        *,
        stream: bool,
    ) -> urllib3.BaseHTTPResponse:
        headers = {"Content-Type": "application/json", **self._headers, **self.credentials(), **headers}
        try:
            if stream or self._proxy:
                response = self._pool.urlopen(
                    method,
                    self.host + target,
                    body=body or None,
                    headers=headers,
                    timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=timeout),
                    retries=False,
                    preload_content=not stream,
                )
            else:
                response = self._direct.request(method, target, headers, body, timeout)
            if response.status >= 400:
                raise error_from_status(response.data, response.status)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise UnreachableError(f"cannot reach {self.host}: {error.__cause__ or error}") from error
        return response

    @cached_property
    def _proxy(self) -> urllib3.PoolManager | None:
        from kubernetes.client.rest import RESTClientObject

        if urlsplit(self.host).hostname in _LOOPBACK and self.configuration.proxy in getproxies().values():
            self.configuration.proxy = None  # As with kubectl, HTTPS_PROXY does not apply to this machine.
        self.configuration.connection_pool_maxsize = _POOL_SIZE
        manager = RESTClientObject(self.configuration).pool_manager
        return None if type(manager) is urllib3.PoolManager else manager

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        """For streams, and for everything that goes through a proxy."""
        options = tls_options(self.configuration) if self.host.startswith("https:") else {}
        return self._proxy or urllib3.PoolManager(maxsize=_POOL_SIZE, **options)

    def _discover(self, api_version: str) -> list[Json]:
        resources = self._discovered.get(api_version)
        if resources is None:
            try:
                resources = self.get_json(f"/apis/{api_version}" if "/" in api_version else "/api/v1")[
                    "resources"
                ]
            except NotFoundError:
                resources = []
            self._discovered[api_version] = resources
        return resources


def error_from_status(body: bytes, http_status: int) -> ApiError:
    """The error that a Status object describes. Proxies answer with other text."""
    try:
        status = msgspec.json.decode(body, type=Json)
    except msgspec.DecodeError:
        status = {"message": body.decode(errors="replace").strip()}
    causes = (status.get("details") or {}).get("causes") or ()
    fields = tuple(cause["field"] for cause in causes if "field" in cause)
    return api_error(
        status.get("code", http_status), status.get("reason", ""), status.get("message", ""), fields
    )
