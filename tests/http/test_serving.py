import os
import pty
import re
import resource
import socket
import stat
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.bus.rabbitmq.bus import RabbitBus
from tests.http.served import DOCSAGA, Served, environment, eventually
from tests.servers.process import LOOPBACK


def test_it_listens_on_loopback_alone(server):
    listening = [each for each in psutil.Process(server.child.pid).net_connections() if each.status == "LISTEN"]
    assert [tuple(each.laddr) for each in listening] == [(LOOPBACK, server.port)]


def test_a_token_is_made_once_shown_on_a_terminal_and_kept_out_of_logs(tmp_path):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*DOCSAGA, "serve", "--port", "0"], cwd=tmp_path, env=environment(), stderr=theirs) as first:
        os.close(theirs)
        try:
            with os.fdopen(ours, closefd=False) as terminal:
                link = next(line for line in terminal if "Open the console" in line)
        finally:
            first.terminate()
    os.close(ours)
    token = re.search(r"http://127.0.0.1:\d+/#token=(\S{40,})", link)[1]
    assert stat.S_IMODE((tmp_path / ".docsaga" / "token").stat().st_mode) == 0o600
    with Served(tmp_path, "", DOCSAGA_TOKEN="") as server:
        assert server.api.get("/api/counts").status_code == 401
        assert server.api.get("/api/counts", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        assert "serving" in eventually(server.child.output)
        assert token not in server.child.output()


@pytest.mark.parametrize(("options", "said"), [((), "Give another --port"), (("--front-only",), "DOCSAGA_BROKER_URL")])
def test_what_keeps_it_from_starting_is_said_in_a_sentence(server, options, said):
    ended = server.run("serve", "--port", server.port, *options)
    assert ended.returncode == 2
    assert said in ended.stderr
    assert "Traceback" not in ended.stderr


def test_what_was_accepted_before_a_crash_is_finished_after_it_and_sigterm_ends_streams(tmp_path):
    with Served(tmp_path) as server:
        saga_id = server.post().json()["id"]
        server.child.kill()
        server.start()
        assert server.status(saga_id, wait=100)["state"] == "completed"
        with server.api.stream("GET", "/api/stream") as stream:
            server.child.process.terminate()
            stream.read()
        assert server.child.process.wait(60) == 0


def test_it_is_alive_but_not_ready_while_the_working_store_is_away(tmp_path):
    (obstacle := tmp_path / "mount").touch()
    with Served(tmp_path, '[working]\ntype = "folder"\npath = "mount/working"') as server:
        assert server.api.get("/healthz").status_code == 200
        assert server.api.get("/readyz").status_code == 503
        assert str(tmp_path) not in server.api.get("/readyz").text
        assert server.post(b"x").status_code == 503
        obstacle.unlink()
        eventually(lambda: server.api.get("/readyz").status_code == 200)
        assert server.post(b"x").status_code == 202


def test_with_a_broker_it_serves_both_doors_and_lists_what_it_could_not_use(tmp_path, rabbitmq, postgres):
    addresses = {"DOCSAGA_BROKER_URL": rabbitmq.new_vhost(), "DOCSAGA_DATABASE_URL": postgres.new_database()}
    with Served(tmp_path, **addresses) as server:
        bus = RabbitBus(addresses["DOCSAGA_BROKER_URL"])
        bus.publish([Message(names.SUBMIT, b"not JSON", id="<i>junk</i>")])
        assert bus.flush(30)
        bus.close()
        assert server.finish()["state"] == "completed"
        (letter,) = eventually(lambda: server.api.get("/api/dead-letters").json())
        assert (letter["queue"], letter["reason"]) == (names.SUBMIT, "malformed")
        assert "&lt;i&gt;junk" in server.api.get("/dead-letters").text
        assert server.api.get("/api/documents", params={"q": "\0"}).status_code == 422
        assert 'docsaga_sagas{state="completed"} 1.0' in server.api.get("/metrics").text


def test_connections_that_send_no_whole_request_keep_nobody_out(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    with Served(tmp_path, "", launcher=("sh", "-c", 'ulimit -Sn 1024; exec "$@"', "sh")) as server, ExitStack() as held:
        stream = held.enter_context(server.api.stream("GET", "/api/stream"))
        for sent in (b"", b"GET / HTTP/1.1\r\nX-Slow: ", b"GET /healthz HTTP/1.1\r\n\r\nGET /"):
            for _ in range(1000):
                held.enter_context(socket.create_connection((LOOPBACK, server.port))).sendall(sent)
            with server.client() as newcomer:
                eventually(lambda: newcomer.get("/healthz").status_code == 200, 10)
        assert server.post(b"x").status_code == 202
        server.child.process.terminate()
        stream.read()
