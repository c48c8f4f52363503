"""usage: python -m benchmarks.far_bucket PORT MILLISECONDS

An S3 server on loopback whose every answer comes that much later, as from another region. Any key and secret will do.
It prints each request's method and path.
"""

import logging
import sys
import time
from collections.abc import Iterable
from typing import Any

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

_moto = DomainDispatcherApplication(create_backend_app)


def _late(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
    print(request["REQUEST_METHOD"], request["PATH_INFO"], flush=True)
    time.sleep(int(sys.argv[2]) / 1000)
    return _moto(request, respond)


if __name__ == "__main__":
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    make_server("127.0.0.1", int(sys.argv[1]), _late, threaded=True).serve_forever()
