import re

import pytest

from tests.http.served import TOKEN, Served


@pytest.fixture
def signed_in(server):
    with server.client() as browser:
        browser.post("/session", headers={"Authorization": f"Bearer {TOKEN}"}).raise_for_status()
        yield browser


@pytest.mark.parametrize("authorization", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()])
def test_only_health_is_open(server, authorization):
    described = server.api.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub("{.+?}", "x", path)) for path, methods in described.items() for method in methods]
    routes += [("get", path) for path in ("/", "/documents/x", "/docs", "/openapi.json", "/participants", "/nowhere")]
    routes += [("post", "/session")]
    with server.client(headers={"Authorization": authorization}) as stranger:
        assert [path for method, path in routes if stranger.request(method, path).status_code != 401] == [
            "/healthz",
            "/readyz",
        ]
        assert stranger.head("/healthz").status_code == 200
        assert stranger.get("/readyz").json() == {"status": "ok"}


def test_a_session_cookie_is_not_the_token_and_scripts_cannot_read_it(server):
    with server.client(headers={"Authorization": f"Bearer {TOKEN}"}) as browser:
        cookie = browser.post("/session").headers["set-cookie"]
        assert TOKEN not in cookie
        assert "HttpOnly" in cookie
        assert "Secure" in browser.post("/session", headers={"Origin": "https://localhost"}).headers["set-cookie"]


def test_a_session_cannot_be_made_to_last_longer(server, signed_in):
    assert signed_in.get("/api/counts").status_code == 200
    assert signed_in.post("/session", headers={"Sec-Fetch-Site": "same-origin"}).status_code == 403
    ((name, value),) = signed_in.cookies.items()
    with server.client(cookies={name: f"9{value}"}) as other:
        assert other.get("/api/counts").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Origin": "OURS"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "OURS"}, 202),
        ({"Sec-Fetch-Site": "same-origin"}, 202),
    ],
)
def test_a_write_with_a_cookie_must_come_from_the_console(server, signed_in, headers, status):
    headers = {name: value.replace("OURS", server.url) for name, value in headers.items()}
    assert signed_in.post("/api/retries?q=no-such-name", headers=headers).status_code == status


def test_signing_out_ends_that_session_alone_for_every_front_and_across_restarts(tmp_path):
    def status_with(front, cookies):
        with front.client(cookies=cookies) as browser:
            return browser.get("/api/counts").status_code

    with Served(tmp_path, "") as front, Served(tmp_path, "") as other:
        ended, kept = (dict(front.api.post("/session").cookies) for _ in range(2))
        assert status_with(other, ended) == 200
        with front.client(cookies=ended) as browser:
            browser.delete("/session", headers={"Sec-Fetch-Site": "same-origin"}).raise_for_status()
        front.child.kill()
        front.start()
        assert [status_with(each, cookies) for each in (front, other) for cookies in (ended, kept)] == [401, 200] * 2


def test_signing_out_ends_that_sessions_streams_alone(server, signed_in):
    saga_id, hold = server.reviewed("hold")
    with (
        signed_in.stream("GET", "/api/stream") as changes,
        signed_in.stream("GET", f"/api/documents/{saga_id}/stream") as events,
        server.api.stream("GET", f"/api/documents/{saga_id}/stream") as kept,
    ):
        signed_in.delete("/session", headers={"Sec-Fetch-Site": "same-origin"}).raise_for_status()
        changes.read()
        assert b"CameToRest" not in events.read()
        hold.unlink()
        assert b"CameToRest" in kept.read()
