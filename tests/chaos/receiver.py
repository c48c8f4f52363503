"""The receiver of a webhook. It notes every post, and turns some away the first time, so that they are repeated."""

import base64
import os
import time
from typing import NamedTuple

from tests.servers.fault_proxy import ThreadServer

_POSTS_FOR_EACH_REFUSAL = 10


class Post(NamedTuple):
    id: str
    timestamp: str
    signature: str
    body: bytes
    received_at: float
    is_taken: bool


class Receiver(ThreadServer):
    def __init__(self):
        super().__init__()
        self.secret = base64.b64encode(os.urandom(32)).decode()
        self.posts = []
        self._seen = set()

    def answer(self, handler, request):
        if len(request.body) < int(request.headers["Content-Length"]):
            return  # The connection was cut.
        is_taken = request.body in self._seen or len(self._seen) % _POSTS_FOR_EACH_REFUSAL > 0
        self._seen.add(request.body)
        headers = (request.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
        self.posts.append(Post(*headers, request.body, time.time(), is_taken))
        handler.reply(200 if is_taken else 503, [], b"")
