import json
import sys

import pytest

from dra_api.client import Client
from dra_api.errors import ApiError, InputError

REFUSED = 401, b'{"reason": "Unauthorized"}'
AS_JOSE = {"as": "José", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/y": ["z"]}}


def tokens(server):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in server.requests]


def impersonation(request):
    return [
        (name, value.encode("latin-1").decode()) for name, value in request.headers.items() if "Imp" in name
    ]


def test_impersonation_is_sent_also_by_a_derived_client(server, connect):
    client = connect({"token": "t", **AS_JOSE}).with_headers({"User-Agent": "other"})
    client.get_json("/")
    client.close()

    assert impersonation(server.requests[0]) == [
        ("Impersonate-User", "José"),
        ("Impersonate-Uid", "7"),
        ("Impersonate-Group", "a"),
        ("Impersonate-Group", "b"),
        ("Impersonate-Extra-x.io%2Fy", "z"),
    ]


def test_a_request_with_its_own_token_takes_nothing_from_the_kubeconfig(server, connect):
    connect({"token": "t", **AS_JOSE}).request("GET", "/", headers={"Authorization": "Bearer own"})

    assert server.requests[0].headers.get_all("Authorization") == ["Bearer own"]
    assert impersonation(server.requests[0]) == []


def test_groups_that_are_no_list_are_refused(connect):
    with pytest.raises(InputError, match=r"as-groups .* must be a list"):
        connect({"as": "a", "as-groups": "admins"})


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_token_file_is_read_again_after_a_refusal(server, connect, tmp_path, method):
    (tmp_path / "token").write_text("old\n")
    client = connect({"tokenFile": "token"})
    (tmp_path / "token").write_text("new\n")
    server.replies = [REFUSED]

    assert client.request(method, "/").status == 200
    assert tokens(server) == ["old", "new"]


def test_a_plugin_is_run_again_after_a_refusal(server, connect, tmp_path):
    def offer(token):
        (tmp_path / "offer").write_text(json.dumps(kind | {"status": {"token": token}}))

    kind = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    script = f"print(open({str(tmp_path / 'offer')!r}).read())"
    offer("old")
    client = connect({"exec": kind | {"command": sys.executable, "args": ["-c", script]}})
    offer("new")
    server.replies = [REFUSED]

    assert client.get_json("/") == {}
    assert tokens(server) == ["old", "new"]


def test_a_second_refusal_stands_even_if_the_token_file_is_gone(server, connect, tmp_path):
    (tmp_path / "token").write_text("old")
    client = connect({"tokenFile": "token"})
    (tmp_path / "token").unlink()
    server.replies = [REFUSED] * 3

    with pytest.raises(ApiError, match="401 Unauthorized"):
        client.get_json("/")
    assert tokens(server) == ["old", "old"]


def test_a_header_cannot_smuggle_in_another(server, connect):
    with pytest.raises(InputError, match="line break") as caught:
        connect({"token": "secret\r\nImpersonate-User: b"}).get_json("/")
    assert "secret" not in str(caught.value)
    assert server.requests == []


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("users: " + "[" * 101 + "]" * 101, "nested deeper"),
        ("users:\n- &a0 [x]\n" + "".join(f"- &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "aliases"),
    ],
    ids=["nesting", "aliases"],
)
def test_a_kubeconfig_is_held_to_the_limits(tmp_path, text, limit):
    (tmp_path / "kubeconfig").write_text(text)

    with pytest.raises(InputError, match=rf"kubeconfig:\d+: {limit}"):
        Client.from_kubeconfig(tmp_path / "kubeconfig")
