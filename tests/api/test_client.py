import socket
import threading

import pytest

from dra_api.errors import ApiError, NotFoundError, UnreachableError
from dra_api.kinds import POD


def test_requests_share_a_connection_and_keep_the_hosts_path(server, connect):
    client = connect(cluster={"server": f"{server.url}/prefix/"})

    assert [client.get_json("/api?a=b") for _ in range(2)] == [{}, {}]
    first, second = server.requests
    assert (second.path, second.peer) == ("/prefix/api?a=b", first.peer)


def test_a_repeated_header_keeps_every_value(server, connect):
    server.replies = [b"HTTP/1.1 201 Created\r\nWarning: a\r\nwarning: b\r\nContent-Length: 0\r\n\r\n"]

    assert connect().request("POST", "/").headers.getlist("Warning") == ["a", "b"]


@pytest.mark.parametrize("fault", [(500, b""), (502, b""), (503, b""), (504, b""), b""])
def test_a_read_is_repeated_after_a_fault_but_a_write_is_not(server, connect, pauses, fault):
    client = connect()
    server.replies = [fault, fault, (200, b"[1]"), fault]

    assert client.get_json("/") == [1]
    with pytest.raises(ApiError if fault else UnreachableError):
        client.request("POST", "/")
    assert [each.method for each in server.requests] == ["GET", "GET", "GET", "POST"]


def test_a_read_that_keeps_failing_gives_the_servers_error(server, connect, pauses):
    server.replies = [(500, b'{"message": "etcd is down"}')] * 9

    with pytest.raises(ApiError, match=r"500.*etcd is down"):
        connect().get_json("/")
    assert len(server.requests) == 5


@pytest.mark.parametrize(("method", "status"), [("GET", 429), ("GET", 503), ("POST", 429)])
def test_retry_after_sets_the_pause(server, connect, pauses, method, status):
    server.replies = [(status, b"", {"Retry-After": each}) for each in ("7", "soon")]

    assert connect().request(method, "/").status == 200
    assert pauses[0] == 7
    assert 0 <= pauses[1] <= 0.2


def test_throttling_is_given_up_rather_than_waited_past_30_seconds(server, connect, pauses):
    server.replies = [(429, b"", {"Retry-After": "12"})] * 9

    with pytest.raises(ApiError, match="429"):
        connect().request("POST", "/")
    assert pauses == [12, 12]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_followed_with_its_body(server, connect, status):
    server.replies = [(status, b"", {"Location": "/there"})]

    assert connect().request("PUT", "/here", {"a": 1}).status == 200
    last = server.requests[-1]
    assert (last.method, last.path, last.body) == ("PUT", "/there", b'{"a":1}')
    assert last.headers["Authorization"] == "Bearer secret"


def test_the_token_does_not_follow_a_redirect_to_another_host(server, connect):
    server.replies = [(307, b"", {"Location": f"http://localhost:{server.server_port}/"})]
    connect().get_json("/")

    assert [each.headers["Authorization"] for each in server.requests] == ["Bearer secret", None]


def test_endless_redirects_are_an_error(server, connect):
    server.replies = [(302, b"", {"Location": "/"})] * 20

    with pytest.raises(UnreachableError, match="too many redirects"):
        connect().get_json("/")


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n",
        b"SSH-2.0\r\n",
    ],
)
def test_an_answer_that_is_cut_short_or_not_http_is_an_error(server, connect, answer):
    server.replies = [answer]

    with pytest.raises(UnreachableError, match=f"cannot reach {server.url}"):
        connect().request("POST", "/")


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", b"[]", b'"\xff"'])
@pytest.mark.parametrize(
    "read",
    [
        lambda client: client.serves(POD, "v1"),
        lambda client: client.resource(POD, version="v1").get("p"),
        lambda client: client.resource(POD, version="v1").list(),
    ],
    ids=["discovery", "get", "list"],
)
def test_a_reply_that_is_not_the_expected_json_is_an_error(server, connect, read, body):
    server.replies = [(200, body)]

    with pytest.raises(UnreachableError, match=r"not an API server's.*check the address"):
        read(connect())


@pytest.mark.parametrize(
    "body",
    [b"no such page", b"[1]", b"null", b'{"details": "x"}', b'{"details": {"causes": [1]}}', b'{"code": 5}'],
)
def test_an_odd_error_body_is_quoted_under_the_http_status(server, connect, body):
    server.replies = [(404, body)]

    with pytest.raises(NotFoundError) as caught:
        connect().get_json("/")
    assert caught.value.message == body.decode()


def test_a_status_gives_its_reason_and_fields(server, connect):
    causes = b'[{"field": "spec.a"}, {"reason": "Other"}]'
    server.replies = [(422, b'{"reason": "Invalid", "message": "m", "details": {"causes": %s}}' % causes)]

    with pytest.raises(ApiError) as caught:
        connect().request("POST", "/")
    assert caught.value.args == (422, "Invalid", "m", ("spec.a",))


@pytest.fixture
def no_proxy_exceptions(monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)


def test_an_http_proxy_gets_the_whole_address(server, connect, no_proxy_exceptions):
    connect(cluster={"server": "http://api.invalid", "proxy-url": server.url}).get_json("/version")

    assert server.requests[0].path == "http://api.invalid/version"


def test_a_socks_proxy_is_asked_for_the_server_by_name(connect, no_proxy_exceptions):
    asked = []

    def proxy(listener):
        with listener.accept()[0] as connection:
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.0 200 OK\r\n\r\n[1]"):
                asked.append(connection.recv(65_536))
                connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, args=(listener,), daemon=True).start()
        url = f"socks5://127.0.0.1:{listener.getsockname()[1]}"
        assert connect(cluster={"server": "http://api.invalid", "proxy-url": url}).get_json("/") == [1]
    assert b"api.invalid" in asked[1]
