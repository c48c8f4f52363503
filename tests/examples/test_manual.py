"""The tutorial, from the install on, and the manual's links."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.site import PROJECT, Site, files_under

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), *PROJECT.glob("examples/*/README.md")]


def test_the_tutorial_installs_docsaga_and_keeps_a_mirror_and_an_index_current(tmp_path):
    script = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (PROJECT / "docs/tutorial.md").read_text(), re.S | re.M):
        as_shell = {"sh": text, "toml": f"cat > docsaga.toml <<'END'\n{text}END", "crontab": text.split(None, 5)[-1]}
        script += [as_shell[language], "echo END OF BLOCK"]
    tools, uv = tmp_path / ".local/bin", Path(sys.executable).with_name("uv")
    tools.mkdir(parents=True)
    (tools / "uv").symlink_to(uv)
    environment = Site(tmp_path).environment | {
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join((str(tools), os.environ["PATH"])),
        "UV_CACHE_DIR": subprocess.check_output([uv, "cache", "dir"], text=True).strip(),
        "UV_CONSTRAINT": str(PROJECT / "requirements.lock"),
        "UV_PYTHON": sys.executable,
        "UV_TOOL_BIN_DIR": str(tools),
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")),
    }
    done = subprocess.run(
        ["sh", "-ec", "\n".join(script)], cwd=PROJECT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr

    _, _, first, changed, damaged, nightly, _ = done.stdout.split("END OF BLOCK")
    assert 'source: "report.docx"' in first and re.search(r"^report\.docx, .*\[Solar\] \[park\]", first, re.M)
    assert re.findall(r"^(\S+), .*\[", changed, re.M) == ["news.txt", "slides.pptx"]
    assert "out of date" in damaged and "0 failed" in nightly
    assert {key for key in files_under(tmp_path / "library/mirror") if key.endswith(".md")} == {
        f"{name}.md" for name in ("budget.xlsx", "news.txt", "paper.pdf", "slides.pptx")
    }
    assert (tmp_path / "library/missing.csv").exists()


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"(?<=\w|`)\]\((?!https?:)([^)]+)\)", prose)
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
