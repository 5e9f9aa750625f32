"""Whole requests over kept-alive connections, with no proxy in between.

urllib3 opens each connection and llhttp parses the answers. urllib3's own request path spends several
times the CPU, mostly in `http.client`, and that would be most of what it costs to schedule or evict a pod.
"""

import io
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING

import httptools
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from dra_api.errors import InputError
from dra_api.tls import tls_options

if TYPE_CHECKING:
    from kubernetes.client import Configuration

_READ_BYTES = 65_536


class DirectPool:
    """Safe to share between threads. Fails with OSError or one of urllib3's errors."""

    def __init__(self, configuration: "Configuration", *, connect_seconds: float) -> None:
        self._configuration = configuration
        self._url = urllib3.util.parse_url(configuration.host.rstrip("/"))
        self._connect_seconds = connect_seconds
        self._idle: list[HTTPConnection] = []
        weakref.finalize(self, _close_all, self._idle)

    def request(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes, timeout: float
    ) -> urllib3.HTTPResponse:
        lines = [
            f"{method} {self._url.path or ''}{target} HTTP/1.1",
            f"Host: {self._url.netloc}",
            f"Content-Length: {len(body)}",
            *(f"{name}: {value}" for name, value in headers.items()),
        ]
        if not "".join(lines).isprintable():
            raise InputError("a credential or header holds a line break or control character; remove it")
        connection = self._take()
        try:
            if connection.sock.gettimeout() != timeout:
                connection.sock.settimeout(timeout)
            connection.sock.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            answer = _Answer()
            while not answer.complete:
                answer.feed(connection.sock.recv(_READ_BYTES))
        except BaseException:
            connection.close()
            raise
        if answer.reusable:
            self._idle.append(connection)
        else:
            connection.close()
        return answer.response()

    def clear(self) -> None:
        _close_all(self._idle)

    def _take(self) -> HTTPConnection:
        while connection := _pop(self._idle):
            if connection.is_connected:
                return connection
            connection.close()
        connection = self._new_connection()
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def _new_connection(self) -> HTTPConnection:
        settings, host, port = self._configuration, (self._url.host or "").strip("[]"), self._url.port
        if self._url.scheme != "https":
            return HTTPConnection(host, port or 80, timeout=self._connect_seconds)
        return HTTPSConnection(host, port or 443, timeout=self._connect_seconds, **tls_options(settings))


def _pop(idle: list[HTTPConnection]) -> HTTPConnection | None:
    try:
        return idle.pop()
    except IndexError:
        return None


def _close_all(idle: list[HTTPConnection]) -> None:
    while connection := _pop(idle):
        connection.close()


class _Answer:
    """The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.complete = False
        self.reusable = False
        self._status = 0
        self._headers = urllib3.HTTPHeaderDict()
        self._parts: list[bytes] = []
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        assert self._parser
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise ConnectionError(f"its answer is not HTTP: {error}") from None
        if not data:
            if not self._status or "Content-Length" in self._headers or "Transfer-Encoding" in self._headers:
                raise ConnectionError("it closed the connection before the answer was whole")
            self.complete = True
        if self.complete:
            self._parser = None  # Or the cycle would keep the body until the next collection.

    def response(self) -> urllib3.HTTPResponse:
        body = b"".join(self._parts) or io.BytesIO()
        return urllib3.HTTPResponse(body, self._headers, self._status, preload_content=False)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.add(name.decode("latin-1"), value.decode("latin-1"))

    def on_headers_complete(self) -> None:
        assert self._parser
        self._status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        assert self._parser
        self.complete = self._status >= 200
        self.reusable = self._parser.should_keep_alive()
