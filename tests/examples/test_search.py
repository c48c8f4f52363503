import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.site import PROJECT, SAMPLES, Site


def test_the_readme_keeps_an_index_current(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "documents")
    site = Site(
        shutil.copytree(
            PROJECT / "examples/search",
            tmp_path / "search",
            ignore=shutil.ignore_patterns("drive", "mirror", "index.*", ".docsaga"),
        )
    )
    environment = site.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(script):
        return subprocess.run(
            ["sh", "-ec", script], cwd=site.folder, env=environment, capture_output=True, text=True, check=True
        ).stdout

    said = run(re.search("```sh\n(.*?)```", (site / "README.md").read_text(), re.DOTALL)[1])
    assert re.search(r"^report\.docx.*\[Solar\] \[park\]", said, re.MULTILINE)
    assert re.search(r"^paper\.pdf, pages? \d", run("python search.py the"), re.MULTILINE)
    assert "report.docx" not in run("python search.py solar park")
