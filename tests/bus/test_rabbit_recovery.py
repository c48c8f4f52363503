"""The broker, the network or the queues go away, and nothing is lost."""

import threading
import time
from contextlib import closing

import pika
import pytest
from pika.adapters.select_connection import IOLoop

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.bus.rabbitmq import bus as bus_module
from docsaga.events.bus.rabbitmq import consumer, publish_channel
from docsaga.events.bus.rabbitmq.connection import Connection
from tests.bus.mailbox import COMMANDS, PATIENCE_SECONDS, Mailbox, bodies, eventually, numbered, send, subscribe
from tests.logs import capture_logs
from tests.servers.rabbitmq import RabbitCluster
from tests.servers.tcp_proxy import TcpProxy


@pytest.fixture
def proxy(rabbitmq):
    with TcpProxy(rabbitmq.port) as proxy:
        yield proxy


@pytest.fixture
def alarm(rabbitmq):
    yield rabbitmq
    rabbitmq.clear_memory_alarm()


def test_cut_connections_lose_nothing_and_every_repeat_is_marked(connect, url, proxy):
    bus = connect(proxy.in_front_of(url))
    mailbox, _ = subscribe(bus, names.DEAD)
    messages = numbered(3000, names.DEAD)
    bus.publish(messages)
    seen = set()
    while len(seen) < len(messages):
        envelope = mailbox.one()
        bus.acknowledge([envelope])
        if envelope.message.body in seen:
            assert envelope.redelivered
        else:
            seen.add(envelope.message.body)
            if len(seen) % 600 == 1:
                proxy.cut()


def test_an_acknowledgement_from_before_a_cut_settles_nothing_after_it(connect, url, proxy):
    bus = connect(proxy.in_front_of(url))
    send(bus, numbered(2))
    mailbox, subscription = subscribe(bus)
    stale = mailbox.take(2)
    proxy.cut()
    assert all(envelope.redelivered for envelope in mailbox.take(2))
    bus.acknowledge(stale[1:])
    bus.reject(stale[0])
    subscription.close()
    assert bodies(subscribe(bus)[0].take(2)) == bodies(stale)


def test_an_outage_is_one_warning_and_confirms_nothing_until_it_is_over(connect, url, proxy):
    bus = connect(proxy.in_front_of(url))
    confirmed = threading.Event()
    with capture_logs() as lines:
        proxy.refuse()
        bus.publish(numbered(3), confirmed.set)
        assert not bus.flush(0.5)
        assert not confirmed.is_set()
        assert "unreachable" in bus.trouble()
        assert bus.depth(COMMANDS) is None
        proxy.restore()
        assert confirmed.wait(PATIENCE_SECONDS)
    assert [line["log_level"] for line in lines] == ["warning", "info"]
    assert bus.trouble() is None
    assert bus.depth(COMMANDS).ready == 3


def test_a_reply_queue_is_back_under_its_name_after_an_outage(connect, url, proxy, client):
    bus = connect(proxy.in_front_of(url))
    replies, events = Mailbox(), Mailbox()
    name = bus.open_reply_queue(replies)
    bus.listen(names.EVENTS, "#", events)
    assert bus.flush(PATIENCE_SECONDS)
    proxy.refuse()
    eventually(bus.trouble)
    proxy.restore()
    eventually(lambda: client.publish(name, b"outcome") or not replies.stays_empty())
    eventually(lambda: client.publish("key", b"", names.EVENTS) or not events.stays_empty())


def test_heartbeats_keep_a_connection_through_long_work_and_find_a_silent_one(connect, url, proxy):
    bus = connect(proxy.in_front_of(url) + "?heartbeat=1")
    mailbox, _ = subscribe(bus)
    send(bus, numbered(1))
    mailbox.one()
    time.sleep(3.5)
    assert mailbox.stays_empty()
    proxy.black_hole()
    proxy.restore()
    send(bus, numbered(1, start=1))
    assert all(envelope.redelivered for envelope in mailbox.drain(bus, numbered(2)))


def test_closing_does_not_wait_for_ever_on_a_silent_broker(connect, url, proxy, monkeypatch):
    monkeypatch.setattr(bus_module, "CLOSING_FLUSH_SECONDS", 0.1)
    before = set(threading.enumerate())
    bus = connect(proxy.in_front_of(url))
    proxy.black_hole()
    confirmed = threading.Event()
    bus.publish(numbered(1), confirmed.set)
    bus.close()
    assert not confirmed.is_set()
    assert "docsaga-bus" not in [thread.name for thread in set(threading.enumerate()) - before]


def test_a_publisher_makes_a_deleted_queue_again_before_it_confirms(rabbitmq, bus, url):
    send(bus, numbered(1))
    rabbitmq.delete_queues(url)
    send(bus, numbered(50, start=1))
    assert bodies(subscribe(bus)[0].take(50)) == bodies(numbered(50, start=1))


@pytest.mark.parametrize("paused", [False, True])
def test_consumers_come_back_after_every_queue_is_deleted(rabbitmq, bus, url, client, paused):
    mailbox, subscription = subscribe(bus)
    replies = Mailbox()
    name = bus.open_reply_queue(replies)
    send(bus, numbered(1))
    stale = mailbox.one()
    if paused:
        subscription.pause()
        assert bus.flush(PATIENCE_SECONDS)
    rabbitmq.delete_queues(url)
    send(bus, numbered(1, start=1))
    subscription.resume()
    fresh = mailbox.one()
    bus.acknowledge([stale])
    bus.reject(fresh)
    assert subscribe(bus, names.DEAD)[0].one().message.body == b"00001"
    eventually(lambda: client.publish(name, b"") or not replies.stays_empty())


@pytest.mark.parametrize("others", [0, 1])
def test_a_consumer_that_its_queue_has_silently_forgotten_comes_back(rabbitmq, bus, url, monkeypatch, others):
    monkeypatch.setattr(consumer, "_MAX_IDLE_INSPECTIONS", 10**6)
    monkeypatch.setattr(consumer, "INSPECTION_SECONDS", 0.1)
    mailbox, _ = subscribe(bus)
    send(bus, numbered(1))
    bus.acknowledge([mailbox.one()])
    assert bus.flush(PATIENCE_SECONDS)
    vhost = url.rpartition("/")[2]
    rabbitmq.evaluate(
        f'[C] = rabbit_amqqueue:consumers_all(<<"{vhost}">>), '
        "Id = {proplists:get_value(consumer_tag, C), proplists:get_value(channel_pid, C)}, "
        f"{{ok, _, _}} = ra:process_command({{'{vhost}_{COMMANDS}', node()}}, "
        "rabbit_fifo:make_checkout(Id, cancel, #{})), ok"
    )
    for _ in range(others):
        subscribe(bus, prefetch=1)
    send(bus, numbered(2, start=1))
    assert not mailbox.one().redelivered


def test_a_consumer_whose_queue_is_made_anew_before_its_channel_hears_of_it_comes_back(rabbitmq, bus, url, monkeypatch):
    monkeypatch.setattr(consumer, "INSPECTION_SECONDS", 0.2)
    mailbox, _ = subscribe(bus)
    eventually(lambda: bus.depth(COMMANDS).consumers)
    rabbitmq.evaluate(
        f'[C] = rabbit_amqqueue:consumers_all(<<"{url.rpartition("/")[2]}">>), '
        "P = proplists:get_value(channel_pid, C), persistent_term:put(suspended, P), sys:suspend(P)"
    )
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(consumer.Consumer, "_is_starving", False)
        rabbitmq.delete_queues(url)
        eventually(lambda: bus.depth(COMMANDS))
        rabbitmq.evaluate("sys:resume(persistent_term:get(suspended))")
        eventually(lambda: bus.depth(COMMANDS).consumers)
    with capture_logs() as lines:
        send(bus, numbered(1))
        assert bodies([mailbox.one()]) == bodies(numbered(1))
    assert lines == []


def test_an_idle_reply_queue_keeps_its_channel(bus, monkeypatch):
    monkeypatch.setattr(consumer, "INSPECTION_SECONDS", 0.01)
    bus.open_reply_queue(Mailbox())
    channel = eventually(lambda: bus._consumers and bus._consumers[-1]._channel)
    time.sleep(0.5)
    assert channel.is_open


def test_a_channel_that_has_consumed_twice_is_replaced_once_it_is_idle(bus, monkeypatch):
    monkeypatch.setattr(consumer, "_MAX_IDLE_INSPECTIONS", 10**6)
    monkeypatch.setattr(consumer, "INSPECTION_SECONDS", 0.1)
    mailbox, subscription = subscribe(bus)

    def channel_of_next():
        send(bus, numbered(1))
        bus.acknowledge([envelope := mailbox.one()])
        return envelope.receipt[1]

    first = channel_of_next()
    subscription.set_prefetch(7)
    eventually(lambda: not first.is_open)
    assert channel_of_next() is not first and bus.trouble() is None


def test_deleted_exchanges_and_their_bindings_come_back(bus, client, monkeypatch):
    monkeypatch.setattr(consumer, "INSPECTION_SECONDS", 0.2)
    uploads, _ = subscribe(bus, names.PROTOTYPE_QUEUE)
    events = Mailbox()
    bus.listen(names.EVENTS, "#", events)
    messages = [Message("key", b"", names.EVENTS), Message("uploader", b"", names.PROTOTYPE_EXCHANGE)]
    send(bus, messages)
    assert [events.one().message, uploads.one().message] == messages
    for message, mailbox in zip(messages, (events, uploads), strict=True):
        client.call("exchange_delete", message.exchange)
        eventually(lambda: send(bus, [message]) or not mailbox.stays_empty())  # noqa: B023


def test_a_consumer_that_the_broker_times_out_comes_back(rabbitmq, bus):
    settings = ("consumer_timeout", "channel_tick_interval")
    before = [rabbitmq.evaluate(f"application:get_env(rabbit, {name}, 60000)") for name in settings]
    try:
        for name in settings:
            rabbitmq.evaluate(f"application:set_env(rabbit, {name}, 200)")
        mailbox, _ = subscribe(bus)
        send(bus, numbered(1))
        mailbox.one()
        assert mailbox.one().redelivered
        assert bus.trouble() is None
    finally:
        for name, value in zip(settings, before, strict=True):
            rabbitmq.evaluate(f"application:set_env(rabbit, {name}, {value})")


def test_a_message_whose_confirm_never_comes_is_sent_again(rabbitmq, bus, url, monkeypatch):
    monkeypatch.setattr(publish_channel, "CONFIRM_TIMEOUT_SECONDS", 0.2)
    send(bus, numbered(1))
    vhost = url.rpartition("/")[2]
    rabbitmq.evaluate(
        "[sys:suspend(C) || C <- rabbit_channel:list_local(), "
        f'rabbit_channel:info(C, [vhost, confirm]) == [{{vhost, <<"{vhost}">>}}, {{confirm, true}}]], ok'
    )
    send(bus, numbered(1, start=1))
    assert [envelope.redelivered for envelope in subscribe(bus)[0].take(2)] == [False, True]


@pytest.mark.parametrize("hung_first", ["publishing", "consuming"])
def test_a_queue_that_hangs_is_named_until_it_answers(rabbitmq, bus, url, monkeypatch, hung_first):
    monkeypatch.setattr(publish_channel, "CONFIRM_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(consumer, "START_TIMEOUT_SECONDS", 0.5)
    send(bus, numbered(1, names.DEAD))
    process = f"'{url.rpartition('/')[2]}_{names.DEAD}'"
    rabbitmq.evaluate(f"sys:suspend({process})")
    mailbox = Mailbox()
    actions = [
        lambda: bus.publish(numbered(1, names.DEAD, start=1)),
        lambda: bus.subscribe(names.DEAD, mailbox, prefetch=5),
    ]
    actions.pop(hung_first == "consuming")()
    assert f'does not answer for "{names.DEAD}"' in eventually(bus.trouble)
    rabbitmq.evaluate(f"sys:resume({process})")
    actions.pop()()
    mailbox.drain(bus, numbered(2))
    eventually(lambda: bus.trouble() is None)


def test_a_full_queue_of_ours_is_waited_for_and_holds_up_no_other(rabbitmq, bus, url):
    rabbitmq.evaluate(
        f'ok = rabbit_policy:set(<<"{url.rpartition("/")[2]}">>, <<"short">>, <<"commands">>, '
        '[{<<"max-length">>, 1}], 0, <<"queues">>, <<"test">>)'
    )
    sent, confirms = [], Mailbox()
    while not bus.trouble():
        sent += numbered(1, start=len(sent))
        bus.publish(sent[-1:])
        bus.flush(0.2)
    assert COMMANDS in bus.trouble()
    bus.publish(numbered(1, names.INBOX), lambda: confirms("inbox"))
    assert confirms.one() == "inbox"
    assert not bus.flush(0)
    subscribe(bus)[0].drain(bus, sent)
    eventually(lambda: bus.trouble() is None)


def test_an_alarm_stops_publishing_but_not_consuming(alarm, bus):
    send(bus, numbered(20))
    alarm.raise_memory_alarm()
    confirmed = threading.Event()
    eventually(lambda: bus.publish(numbered(1, names.INBOX)) or bus.trouble())
    bus.publish(numbered(1, names.INBOX), confirmed.set)
    assert "alarm (low on memory)" in bus.trouble()
    subscribe(bus, prefetch=2)[0].drain(bus, numbered(20))
    assert not confirmed.is_set()
    alarm.clear_memory_alarm()
    assert confirmed.wait(PATIENCE_SECONDS)
    assert bus.trouble() is None


def test_confirmed_and_unconfirmed_messages_outlive_a_crash_of_the_broker(rabbitmq_with_tls, connect):
    bus = connect(rabbitmq_with_tls.new_vhost())
    send(bus, numbered(200))
    mailbox, _ = subscribe(bus, prefetch=10)
    held = mailbox.take(10)
    bus.publish(numbered(2000, start=200))
    rabbitmq_with_tls.restart()
    came = mailbox.drain(bus, numbered(2200))
    assert all(envelope.redelivered for envelope in came if envelope.message.body in bodies(held))
    eventually(lambda: bus.trouble() is None)


def test_nothing_is_lost_when_a_queues_leader_dies(connect):
    with RabbitCluster() as cluster:
        assert cluster.nodes[0].evaluate("length(rabbit_nodes:all_running())") == "3"
        url = cluster.new_vhost()
        send(connect(url), numbered(100))
        leader = cluster.leader(url, COMMANDS)
        # One bus loses its host, and the other only the leader.
        on_leader, elsewhere = connect(url), connect(url.replace(f"127.0.0.1:{leader.port},", ""))
        assert leader is cluster.nodes[0]
        mailbox, _ = subscribe(elsewhere)
        reply_queue = on_leader.open_reply_queue(replies := Mailbox())
        assert on_leader.flush(PATIENCE_SECONDS)
        for start in range(100, 2100, 200):
            on_leader.publish(numbered(100, start=start))
            elsewhere.publish(numbered(100, start=start + 100))
            if start == 900:
                cluster.kill_leader(url, COMMANDS)
        mailbox.drain(elsewhere, numbered(2100))
        assert on_leader.flush(PATIENCE_SECONDS)
        assert elsewhere.flush(PATIENCE_SECONDS)
        assert cluster.leader(url, COMMANDS) is not leader
        eventually(lambda: elsewhere.publish(numbered(1, reply_queue)) or not replies.stays_empty())


def test_the_loss_of_a_connection_is_reported_although_one_channels_callback_uses_another(url):
    heard = []

    def on_open(connection):
        first = connection.channel()
        second = connection.channel(on_open_callback=lambda _: connection.abort())
        first.add_on_close_callback(lambda *_: second.close())
        second.add_on_close_callback(lambda *_: heard.append("channel"))

    def on_end(*_):
        heard.append("connection")
        loop.stop()

    with closing(IOLoop()) as loop:
        Connection(pika.URLParameters(url), on_open, on_end, on_end, loop)
        loop.call_later(PATIENCE_SECONDS, loop.stop)
        loop.start()
    assert heard == ["channel", "connection"]
