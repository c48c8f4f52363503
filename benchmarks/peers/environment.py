"""The virtual environment of the peers that docsaga does not depend on."""

import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parent
PEERS_PYTHON = PEERS.parents[1] / ".servers" / "peers" / "bin" / "python"


def install_peers() -> None:
    uv, folder = Path(sys.executable).with_name("uv"), PEERS_PYTHON.parents[1]
    subprocess.check_call([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder])
    options = ["--quiet", "--compile-bytecode", "--python", PEERS_PYTHON]
    subprocess.check_call([uv, "pip", "install", *options, "--requirements", PEERS / "requirements.txt"])
