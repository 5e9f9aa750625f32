import socket
import threading
from types import SimpleNamespace

import pytest

from dra_api.direct import DirectPool
from dra_api.errors import InputError

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


class Server:
    """Gives each connection its list of answers, one for each request, and then hangs up."""

    def __init__(self, listener, scripts):
        self.requests = []
        self.hung_up = threading.Semaphore(0)
        self._listener, self._scripts = listener, scripts
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        for answers in self._scripts:
            with self._listener.accept()[0] as connection:
                for answer in answers:
                    self.requests.append(connection.recv(65_536))
                    connection.sendall(answer)
            self.hung_up.release()


@pytest.fixture
def serve():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        settings = SimpleNamespace(host=f"http://127.0.0.1:{listener.getsockname()[1]}/prefix/")
        pool = DirectPool(settings, connect_seconds=5)
        yield lambda *scripts: (pool, Server(listener, scripts))
        pool.clear()


def get(pool, **headers):
    return pool.request("GET", "/api?a=b", headers, b"", 5)


def test_requests_share_a_connection_and_keep_the_hosts_path(serve):
    pool, server = serve([OK, OK])

    assert [get(pool).json(), get(pool).json()] == [{}, {}]
    assert server.requests[1].startswith(b"GET /prefix/api?a=b HTTP/1.1\r\n")


def test_a_connection_that_the_server_closed_is_replaced(serve):
    pool, server = serve([OK], [OK])
    get(pool)
    assert server.hung_up.acquire(timeout=5)

    assert get(pool).status == 200


@pytest.mark.parametrize(
    ("answer", "data"),
    [
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n", b"abc"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 200000\r\n\r\n" + b"x" * 200_000, b"x" * 200_000),
        (b"HTTP/1.0 200 OK\r\n\r\nuntil the end", b"until the end"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", b""),
    ],
    ids=["chunked", "long", "unframed", "empty"],
)
def test_each_framing_gives_the_whole_body(serve, answer, data):
    assert get(serve([answer])[0]).data == data


def test_a_repeated_header_keeps_every_value(serve):
    pool, _ = serve([b"HTTP/1.1 201 Created\r\nWarning: a\r\nwarning: b\r\nContent-Length: 0\r\n\r\n"])

    assert get(pool).headers.getlist("Warning") == ["a", "b"]


@pytest.mark.parametrize(
    "answer",
    [b"", OK[:-1], b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", b"SSH-2.0\r\n"],
)
def test_an_answer_that_is_cut_short_or_not_http_is_an_error(serve, answer):
    with pytest.raises(ConnectionError):
        get(serve([answer])[0])


def test_a_header_cannot_smuggle_in_another(serve):
    with pytest.raises(InputError, match="line break"):
        get(serve()[0], Authorization="Bearer a\r\nImpersonate-User: b")
