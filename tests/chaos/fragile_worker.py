"""python fragile_worker.py BROKER_URL QUEUE. A worker as docs/workers.md describes, which a poisonous command ends."""

import contextlib
import json
import os
import random
import sys
import time
from urllib.parse import urlsplit

import pika

_QUEUE_ARGUMENTS = {
    "x-queue-type": "quorum",
    "x-overflow": "reject-publish",
    "x-delivery-limit": 5,
    "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": "docsaga.dead",
    "x-dead-letter-strategy": "at-least-once",
}

BROKER_ERRORS = (pika.exceptions.AMQPError, pika.adapters.utils.connection_workflow.AMQPConnectorException)


def hosts_of(broker_url):
    address = urlsplit(broker_url)
    login, _, hosts = address.netloc.rpartition("@")
    return [pika.URLParameters(f"amqp://{login}@{host}{address.path}") for host in hosts.split(",")]


def _serve(connection, queue):
    channel = connection.channel()
    channel.confirm_delivery()
    channel.queue_declare(queue, durable=True, arguments=_QUEUE_ARGUMENTS)
    channel.basic_qos(prefetch_count=1)
    for method, properties, body in channel.consume(queue, inactivity_timeout=3):
        if method is None:
            return  # After a failover, the broker may not tell of a deleted queue.
        command = json.loads(body)
        if command["saga_id"].endswith("poisonous") and command["action"] == "do":
            os._exit(1)
        reply = json.dumps({"type": "succeeded", "command_id": command["id"]})
        channel.basic_publish("", properties.reply_to, reply, pika.BasicProperties(delivery_mode=2))
        channel.basic_ack(method.delivery_tag)


if __name__ == "__main__":
    while True:
        with contextlib.suppress(*BROKER_ERRORS), pika.BlockingConnection(random.choice(hosts_of(sys.argv[1]))) as each:
            _serve(each, sys.argv[2])
        time.sleep(0.5)
