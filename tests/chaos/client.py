"""A plain pika client. It tells each document's story, and repeats a request, with its id, until that is answered."""

import contextlib
import json
import random
import time
from dataclasses import dataclass

import pika

from tests.chaos.corpus import NO_REQUESTS, Document
from tests.chaos.fragile_worker import BROKER_ERRORS, hosts_of

_FIRST_PATIENCE_SECONDS = 4
_MAX_PATIENCE_SECONDS = 10


@dataclass
class _Request:
    document: Document
    place: int
    due: float
    sendings: int = 0


class Client:
    def __init__(self, broker_url):
        self._hosts = hosts_of(broker_url)
        self._connection = self._channel = self._reply_to = None
        self.unanswered = {}
        self.answers = {}
        """By request id, the kind and the body of its first answer."""
        self.paused = {}
        """By id, the document and the place in its story that is no request. The run sees to those."""
        self.asked_at = {}
        """By id, when its latest request was first due."""
        self._nonsense_is_due = False

    def begin(self, document, place=0):
        if place == len(document.story):
            return
        action, pause_seconds = document.story[place]
        if action in NO_REQUESTS:
            self.paused[document.id] = document, place
        else:
            self.unanswered[f"{document.id}/{place}"] = _Request(document, place, time.monotonic() + pause_seconds)
            self.asked_at[document.id] = time.time() + pause_seconds

    def resume(self, document_id):
        document, place = self.paused.pop(document_id)
        self.begin(document, place + 1)

    def send_nonsense(self):
        """Nobody waits for its refusal. It must not harm the messages around it."""
        self._nonsense_is_due = True

    def work(self, seconds):
        """Sends what is due, and listens. A broker that fails it is tried again at the next call."""
        try:
            # The reply queue's consumer is gone when that queue was deleted.
            if not (self._channel and self._channel.is_open and self._channel.consumer_tags):
                self._connect()
            if self._nonsense_is_due:
                self._channel.basic_publish("", "docsaga.submit", f"Not a request: {time.time()}")
                self._nonsense_is_due = False
            for request_id, request in list(self.unanswered.items()):
                if request.due <= time.monotonic():
                    self._send(request_id, request)
            self._connection.sleep(seconds)
        except BROKER_ERRORS:
            self.close()
            time.sleep(seconds)

    def waiting_messages(self, queues):
        with pika.BlockingConnection(self._hosts) as connection:
            channel = connection.channel()
            return sum(channel.queue_declare(queue, passive=True).method.message_count for queue in queues)

    def close(self):
        connection, self._connection, self._channel = self._connection, None, None
        if connection:
            with contextlib.suppress(pika.exceptions.AMQPError):
                connection.close()

    def _connect(self):
        self.close()
        self._connection = pika.BlockingConnection(random.choice(self._hosts))
        self._channel = self._connection.channel()
        self._reply_to = self._channel.queue_declare("", exclusive=True).method.queue
        self._channel.basic_consume(self._reply_to, self._hear, auto_ack=True)

    def _send(self, request_id, request):
        headers, body = _message(request.document, request.document.story[request.place][0])
        properties = pika.BasicProperties(
            message_id=request_id, correlation_id=request_id, reply_to=self._reply_to, delivery_mode=2, headers=headers
        )
        self._channel.basic_publish("", "docsaga.submit", body, properties)
        request.due = time.monotonic() + min(_FIRST_PATIENCE_SECONDS * 2**request.sendings, _MAX_PATIENCE_SECONDS)
        request.sendings += 1

    def _hear(self, _channel, _method, properties, body):
        if request := self.unanswered.pop(properties.correlation_id, None):
            self.answers[properties.correlation_id] = properties.type, json.loads(body)
            self.begin(request.document, request.place + 1)


def _message(document, action):
    if action in ("submit", "renew"):
        options = {"id": document.id, "pipeline": document.pipeline, "reconvert": action == "renew"}
        return {"filename": document.name} | options, document.file.content
    verb, tilde, revision = action.partition("~")
    signals = {"approve": {"result": {"quotation": document.file.text}}, "reject": {"fail": "It is not fit."}}
    fields = {"action": "signal", "step": "review"} | signals[verb] if verb in signals else {"action": verb}
    fields |= {"action": "delete", "forget": True} if verb == "forget" else {}
    return None, json.dumps({"id": document.id + tilde + revision} | fields)
