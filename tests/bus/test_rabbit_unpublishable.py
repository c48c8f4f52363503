"""One message that can never be published harms only itself."""

import pytest

from docsaga.events.bus import names
from docsaga.events.bus.interface import Death, Message
from docsaga.events.bus.rabbitmq import publish_channel
from tests.bus.mailbox import COMMANDS, bodies, numbered, send, subscribe
from tests.logs import capture_logs


@pytest.fixture
def small_limit(rabbitmq):
    before = rabbitmq.evaluate("application:get_env(rabbit, max_message_size, 0)")
    rabbitmq.set_largest_message(4096)
    yield
    rabbitmq.set_largest_message(before)


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr(publish_channel, "REFUSALS_BEFORE_GIVING_UP", 3)


@pytest.mark.parametrize(
    ("source", "target"),
    [(COMMANDS, names.DEAD), (names.SUBMIT, names.DEAD_SUBMISSIONS), (names.PARKED, names.PARKED)],
)
def test_one_too_large_for_the_broker_becomes_a_dead_letter_without_its_body(small_limit, bus, source, target):
    large = Message(source, bytes(4097), id="large", reply_to="back", headers={"filename": "a.pdf"})
    send(bus, [large, Message(source, bytes(4096), id="fits")])
    dead_letters, _ = subscribe(bus, target)
    others = dead_letters if source == target else subscribe(bus, source)[0]
    came = {envelope.message.id: envelope for envelope in (dead_letters.one(), others.one())}
    assert came["large"].message == Message(target, b"", id="large", reply_to="back", headers={"filename": "a.pdf"})
    assert came["large"].death == Death(source, "too_large")
    assert len(came["fits"].message.body) == 4096
    assert bus.trouble() is None


@pytest.mark.parametrize(
    "fields",
    [
        {"correlation_id": "я" * 200},
        {"reply_to": "\udc80"},
        {"headers": {"filename": "x" * 200_000}},
        {"headers": {"ratio": float("nan")}},
    ],
    ids=["long id", "not text", "long header", "odd header"],
)
def test_one_for_our_queue_that_amqp_cannot_hold_becomes_a_dead_letter(bus, fields):
    send(bus, [Message(COMMANDS, b"body", id="id", **fields), *numbered(2)])
    dead = subscribe(bus, names.DEAD)[0].one()
    assert (dead.message.id, dead.message.body, dead.death) == ("id", b"", Death(COMMANDS, "too_large"))
    assert bodies(subscribe(bus)[0].take(2)) == bodies(numbered(2))


@pytest.mark.parametrize(
    "message",
    [
        Message("r" * 256, b"text"),
        Message("\udc80", b"text"),
        Message("theirs", b"text", correlation_id="c" * 256),
        Message("theirs", b"text" * 2000),
        Message("k" * 256, b"text", names.EVENTS),
        Message("key", b"text", "no such exchange"),
    ],
    ids=["long route", "route not text", "long id", "large", "long key", "exchange"],
)
def test_an_impossible_one_for_a_client_is_logged_and_dropped(small_limit, bus, client, message):
    client.call("queue_declare", "theirs", durable=True)
    with capture_logs() as lines:
        send(bus, [message, Message("theirs", b"good")])
    assert [line["event"] for line in lines] == ["A message for a client was dropped."]
    assert "text" not in repr(lines)
    assert client.take("theirs")[1] == b"good"


def test_a_clients_full_queue_is_given_up_on(little_patience, bus, client):
    client.call("queue_declare", "full", durable=True, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
    with capture_logs() as lines:
        send(bus, [*numbered(2, "full"), *numbered(3)])
    assert [line["why"] for line in lines] == ["The broker keeps rejecting it."]
    assert client.take("full")[1] == b"00000"
    assert bus.depth(COMMANDS).ready == 3


def test_a_malformed_direct_reply_address_holds_up_nothing_else(little_patience, bus):
    send(bus, [Message("amq.rabbitmq.reply-to.AAAA.b", b""), *numbered(3)])
    subscribe(bus)[0].drain(bus, numbered(3))
    send(bus, numbered(1))
    assert bus.trouble() is None


def test_headers_cannot_steer_a_copy_into_another_queue(bus):
    send(bus, [Message(COMMANDS, b"", headers={"CC": [names.INBOX], "BCC": "not a list"})])
    assert (bus.depth(COMMANDS).ready, bus.depth(names.INBOX).ready) == (1, 0)
