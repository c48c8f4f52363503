"""The Dockerfile's own command for the `layout` image, run by a shell against an index on loopback."""

import io
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.servers.fault_proxy import ThreadServer
from tests.servers.process import LOOPBACK, free_port
from tests.site import PROJECT

WHEEL = "torch-2.0.0-py3-none-any.whl"


class Index(ThreadServer):
    def answer(self, handler, request):
        if request.path.endswith(".whl"):
            with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
                wheel.writestr("torch-2.0.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 2.0.0\n")
            handler.reply(200, [], content.getvalue())
        else:
            handler.reply(200, [("Content-Type", "text/html")], f'<a href="/{WHEEL}">{WHEEL}</a>'.encode())


def test_the_layout_image_takes_pytorch_from_the_configured_index(tmp_path):
    stage = (PROJECT / "Dockerfile").read_text().partition("AS build-layout\n")[2].replace("\\\n", "")
    command = re.search("^RUN (.*)", stage, re.MULTILINE)[1].replace('"/source[layout]"', "--dry-run torch")
    with Index() as index:
        environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "PIP_INDEX_URL": f"{index.url}/simple",
            "TORCH_BACKEND": "cpu",
            "UV_PYTHON": sys.executable,
            "UV_NO_CACHE": "1",
            "UV_NO_CONFIG": "1",
            "UV_HTTP_RETRIES": "0",
            # A request for any other index ends at a closed port.
            "HTTPS_PROXY": f"http://{LOOPBACK}:{free_port()}",
        }
        command += f" --target {tmp_path}"
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, "torch==2.0.0" in done.stderr) == (0, True), done.stderr
