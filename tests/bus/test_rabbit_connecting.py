"""Broker URLs, and what the bus says when it cannot get in."""

import logging
import time
import traceback

import pytest

from docsaga.events.bus import names
from docsaga.events.bus.rabbitmq.address import parse_hosts
from docsaga.events.bus.rabbitmq.bus import RabbitBus
from tests.bus.mailbox import COMMANDS, PATIENCE_SECONDS, bodies, eventually, numbered, send, subscribe
from tests.logs import capture_logs
from tests.servers.process import free_port
from tests.servers.rabbitmq import PASSWORD
from tests.servers.tcp_proxy import TcpProxy


def settled_trouble(bus):
    eventually(lambda: "not answered yet" not in (bus.trouble() or "not answered yet"))
    assert PASSWORD not in bus.trouble()
    return bus.trouble()


def tls_url(node, *, host="127.0.0.1", authority=True, client_certificate=True):
    url = node.new_vhost().replace("amqp:", "amqps:").replace(f"127.0.0.1:{node.port}", f"{host}:{node.tls_port}")
    options = [f"cacertfile={node.authority}"] * authority
    options += [f"certfile={node.certificate}", f"keyfile={node.key}"] * client_certificate
    return f"{url}?{'&'.join(options)}"


@pytest.mark.parametrize(
    ("url", "hosts", "virtual_host", "password"),
    [
        ("amqp://h", [("h", 5672)], "/", "guest"),
        ("amqps://u:p@h/", [("h", 5671)], "/", "p"),
        ("amqp://u:a,b:c@h1:1,h2,[::1]:3/%2F", [("h1", 1), ("h2", 5672), ("::1", 3)], "/", "a,b:c"),
        ("amqp://u:%2F%40@h1:1/v, amqp://u:p@h2:2/v\n", [("h1", 1), ("h2", 2)], "v", "/@"),
    ],
)
def test_a_url_names_one_host_or_several(url, hosts, virtual_host, password):
    parsed = parse_hosts(url)
    assert [(host.host, host.port) for host in parsed] == hosts
    assert (parsed[0].virtual_host, parsed[0].credentials.password) == (virtual_host, password)


@pytest.mark.parametrize(
    "bad_url",
    [
        "",
        "http://u:hunter2@localhost",
        "amqp://u:hunter2",
        "amqp://u:hunter2@",
        "amqp://u:12/hunter2@localhost",
        "amqp://u:12?hunter2@localhost",
        "amqp://u:hunter2#@localhost",
        "amqp://u:hunter2@localhost:99999",
        "amqp://u:hunter2@localhost,,localhost",
        "amqp://u:hunter2@[::1",
        "amqp://u:hunter2@localhost?hunter2=1",
        "amqp://u:hunter2@localhost?heartbeat=0",
        "amqp://u:hunter2@localhost?cacertfile=/missing",
        "amqps://u:hunter2@localhost?cacertfile=/missing",
        "amqps://u:hunter2@localhost?keyfile=/missing",
        "amqp://u:hunter2@localhost/a,amqp://u:hunter2@localhost/b",
    ],
)
def test_a_bad_url_is_refused_without_its_password(bad_url):
    with pytest.raises(ValueError, match="broker URL") as caught:
        RabbitBus(bad_url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_the_bus_moves_on_to_a_host_that_answers(rabbitmq, connect, url):
    with TcpProxy(rabbitmq.port) as first, TcpProxy(rabbitmq.port) as second, capture_logs() as lines:
        hosts = f"{free_port()},127.0.0.1:{first.port},127.0.0.1:{second.port}"
        bus = connect(url.replace(f":{rabbitmq.port}/", f":{hosts}/"))
        mailbox, _ = subscribe(bus)
        send(bus, numbered(1))
        first.refuse()
        send(bus, numbered(1, start=1))
        mailbox.drain(bus, numbered(2))
        bus.close()
    assert lines == []


def test_an_unreachable_broker_is_named(connect):
    port = free_port()
    bus = connect(f"amqp://user:{PASSWORD}@127.0.0.1:{port}", wait=False)
    assert f"127.0.0.1:{port} is unreachable" in settled_trouble(bus)
    assert bus.depth(names.INBOX) is None


def test_a_refused_login_is_one_line_and_the_client_library_stays_silent(connect, url, caplog):
    caplog.set_level(logging.DEBUG)
    with capture_logs() as lines:
        bus = connect(url.replace(PASSWORD, f"{PASSWORD}-wrong"), wait=False)
        assert "rejected the login" in settled_trouble(bus)
        time.sleep(0.5)  # It tries again meanwhile, and says nothing more.
    assert [line["event"] for line in lines] == [bus.trouble()]
    assert {record.name for record in caplog.records} == {"docsaga"}


def test_a_refusal_is_not_hidden_by_an_unreachable_host(rabbitmq, connect, url):
    url = url.replace(f":{rabbitmq.port}/", f":{rabbitmq.port},127.0.0.1:{free_port()}/")
    assert "has no virtual host" in settled_trouble(connect(f"{url}-missing", wait=False))


def test_missing_permissions_are_named(rabbitmq, connect, url):
    who = f'<<"docsaga">>, <<"{url.rpartition("/")[2]}">>'
    rabbitmq.evaluate(f'ok = rabbit_auth_backend_internal:clear_permissions({who}, <<"test">>)')
    bus = connect(url, wait=False)
    assert "does not let this user into" in settled_trouble(bus)
    rabbitmq.evaluate(f'ok = rabbit_auth_backend_internal:set_permissions({who}, <<>>, <<>>, <<>>, <<"test">>)')
    eventually(lambda: "denied access" in (bus.trouble() or ""))


def test_a_queue_with_other_arguments_is_named_and_its_messages_wait(bus, client):
    client.call("queue_declare", COMMANDS, durable=True)
    mailbox, _ = subscribe(bus)
    bus.publish(numbered(2))
    assert "other arguments" in settled_trouble(bus)
    assert COMMANDS in bus.trouble()
    bus.publish(numbered(1, names.INBOX))
    subscribe(bus, names.INBOX)[0].one()
    assert not bus.flush(0.1)
    client.call("queue_delete", COMMANDS)
    assert bodies(mailbox.take(2)) == bodies(numbered(2))
    assert bus.flush(PATIENCE_SECONDS)
    eventually(lambda: bus.trouble() is None)


def test_messages_travel_over_tls_with_a_client_certificate(rabbitmq_with_tls, connect):
    bus = connect(tls_url(rabbitmq_with_tls))
    send(bus, numbered(500))
    assert len(subscribe(bus)[0].drain(bus, numbered(500))) == 500


@pytest.mark.parametrize(
    ("flaw", "why"),
    [
        ({"authority": False}, "cannot be trusted"),
        ({"host": "localhost"}, "cannot be trusted (Hostname mismatch"),
        ({"client_certificate": False}, "broke off the TLS handshake"),
    ],
)
def test_tls_is_verified_by_default(rabbitmq_with_tls, connect, flaw, why):
    assert why in settled_trouble(connect(tls_url(rabbitmq_with_tls, **flaw), wait=False))
