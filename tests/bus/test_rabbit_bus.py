"""RabbitMQ when all is well: the contract, and what other clients see and send."""

import datetime
import decimal

import pika
import pytest

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from tests.bus.contract import BusContract
from tests.bus.mailbox import COMMANDS, PATIENCE_SECONDS, Mailbox, bodies, numbered, send, subscribe


class TestRabbitBus(BusContract):
    pass


def test_a_plain_client_can_start_as_soon_as_a_bus_has_connected(bus, client):
    client.publish(names.SUBMIT, b"file")
    client.call("queue_declare", "mine", durable=True)
    for exchange in names.EVENTS, names.CONTROL:
        client.call("queue_bind", "mine", exchange, "#")
    client.call("queue_declare", names.INBOX, passive=True)
    assert bus.depth(names.SUBMIT).ready == 1


def test_command_queues_keep_the_arguments_that_running_systems_have(bus, client):
    send(bus, numbered(1))
    kept = {"x-queue-type": "quorum", "x-overflow": "reject-publish", "x-delivery-limit": 2147483647}
    client.call("queue_declare", names.DEAD, durable=True, arguments=kept)
    limited = kept | {
        "x-delivery-limit": 5,
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": "docsaga.dead",
        "x-dead-letter-strategy": "at-least-once",
    }
    client.call("queue_declare", COMMANDS, durable=True, arguments=limited)
    assert client.take(COMMANDS)[0].delivery_mode == 2


def test_the_prototype_can_still_declare_its_queue_and_reach_us(bus, client):
    mailbox, _ = subscribe(bus, names.PROTOTYPE_QUEUE)
    bus.depth(names.INBOX)  # Declarations run in order.
    client.call("exchange_declare", "doclin_trnsf", "direct", durable=True)
    client.call("queue_declare", "uploader", durable=True)
    client.publish("uploader", b"{}", "doclin_trnsf")
    assert mailbox.one().message.body == b"{}"


def test_the_prototypes_queue_and_exchange_are_taken_over_as_they_are(bus, client):
    client.call("exchange_declare", "doclin_trnsf", "direct", durable=False)
    client.call("queue_declare", "uploader", durable=True, arguments={"x-max-length": 9})
    client.publish("uploader", b"old")
    mailbox, _ = subscribe(bus, names.PROTOTYPE_QUEUE)
    assert mailbox.one().message.body == b"old"
    client.publish("uploader", b"new", "doclin_trnsf")
    assert mailbox.one().message.body == b"new"


def test_properties_that_are_not_text_arrive_as_text(bus, client):
    odd = {"when": datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC), "raw": b"\xff", "sum": decimal.Decimal("1.5")}
    fields = ("message_id", "type", "content_type", "reply_to", "correlation_id")
    client.publish(names.SUBMIT, b"", headers={**odd, b"\xfe": None}, **dict.fromkeys(fields, b"a\xff"))
    message = subscribe(bus, names.SUBMIT)[0].one().message
    assert message == Message(names.SUBMIT, b"", "", *["a\\xff"] * 5, {**odd, "\\xfe": None})


@pytest.mark.parametrize("death", ["text", 5, [], [1], [{"queue": 1, "reason": None}], {"queue": "q"}])
def test_an_odd_record_of_death_is_no_death(bus, client, death):
    client.publish(names.DEAD, b"body", headers={"x-death": death})
    envelope = subscribe(bus, names.DEAD)[0].one()
    assert (envelope.message.body, envelope.death) == (b"body", None)


def test_a_message_with_headers_too_deep_to_read_still_arrives(bus, client, monkeypatch):
    headers = {}
    for _ in range(40):
        headers = {"deeper": headers}
    with monkeypatch.context() as lenient:
        lenient.setattr(pika.data, "_MAX_FIELD_NESTING_DEPTH", 100)
        client.publish(names.SUBMIT, b"body", headers=headers)
    assert subscribe(bus, names.SUBMIT)[0].one().message.body == b"body"


def test_a_message_over_the_client_librarys_default_limit_arrives(rabbitmq, bus, client):
    rabbitmq.set_largest_message(2**27)  # The default before RabbitMQ 4.
    mailbox, _ = subscribe(bus, "big")
    bus.depth(names.INBOX)
    client.publish("big", bytes(2**26 + 1))
    assert len(mailbox.one().message.body) == 2**26 + 1


def test_closing_first_sends_what_is_unconfirmed_and_unacknowledged(connect, url):
    bus = connect(url)
    send(bus, numbered(5))
    held = subscribe(bus)[0].take(5)
    bus.publish(numbered(500, names.INBOX), lambda: bus.acknowledge(held[:4]))
    bus.close()
    bus = connect(url)
    assert bus.depth(names.INBOX).ready == 500
    assert bodies([subscribe(bus)[0].one()]) == bodies(held[4:])


def test_a_reply_queue_is_a_classic_one_and_closing_removes_it(rabbitmq, bus, client):
    name = bus.open_reply_queue(Mailbox())
    assert bus.flush(PATIENCE_SECONDS)
    kinds = f'[amqqueue:get_type(Q) || Q <- rabbit_amqqueue:list(), element(4, amqqueue:get_name(Q)) == <<"{name}">>]'
    assert "rabbit_classic_queue" in rabbitmq.evaluate(kinds)
    bus.close()
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="NOT_FOUND"):
        client.call("queue_declare", name, passive=True)


def test_a_receiver_that_asks_the_bus_to_wait_does_not_hang_it(bus):
    answers = Mailbox()
    bus.subscribe(COMMANDS, lambda _: answers((bus.depth(COMMANDS), bus.flush(600))), prefetch=1)
    send(bus, numbered(1))
    assert answers.one() == (None, False)
