"""An HTTP server on loopback that keeps what is posted to it, and answers as a test says."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.servers.process import LOOPBACK


class Post(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes
    status: int

    @property
    def event(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.posts.append(Post(self.path, headers, body, status))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url, self.status, self.posts = f"http://{LOOPBACK}:{self.server_port}", 204, []
        self.retry_after = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def taken(self):
        """The type and the document's name of each notification that was accepted, without repeats."""
        events = {post.headers["webhook-id"]: post.event for post in self.posts if post.status < 300}
        return [(event["type"], event["data"]["name"]) for event in events.values()]
