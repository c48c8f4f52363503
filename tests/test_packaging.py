"""The four top folders reach an installation only through the links in `docsaga/`."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.site import PROJECT

UV = Path(sys.executable).with_name("uv")
LINKED = ("coordinator", "events", "migrations", "participants")


def files_in(folder):
    paths = (path for path in (PROJECT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(PROJECT).as_posix() for path in paths}


# With no option, uv builds the wheel from the source distribution.
@pytest.mark.slow
@pytest.mark.parametrize("options", [["--wheel"], []], ids=["from the checkout", "from the source distribution"])
def test_a_wheel_has_every_file_under_the_one_package(options, tmp_path):
    subprocess.check_call(
        [UV, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, *options, PROJECT]
    )

    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == files_in("docsaga") | {f"docsaga/{path}" for folder in LINKED for path in files_in(folder)}


def test_the_editable_installation_offers_no_other_package(tmp_path):
    script = (
        f"import importlib.util as u; print([name for name in {(*LINKED, 'docsaga', 'tests')} if u.find_spec(name)])"
    )
    assert subprocess.check_output([sys.executable, "-I", "-c", script], cwd=tmp_path, text=True) == "['docsaga']\n"
