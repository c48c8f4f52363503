"""What counts as outdated, as the commands show it."""

from tests.convert.making import pdf, typed
from tests.convert.test_dependencies import scan
from tests.convert.test_hidden_cells import HIDDEN, xlsx
from tests.sync.drive import save


def test_only_the_documents_that_would_change_are_outdated_and_reconverted(site):
    source = {"drive": {"source": "drive", "to": ["mirror"], "include": ["*.png"]}}
    site.configure(sync=source)
    save(site, "scan.png", content=scan()), save(site, "typed.pdf", content=pdf(typed("Text")))
    save(site, "pay.xlsx", content=xlsx({2: HIDDEN}, {}, False))
    path, site.environment["PATH"] = site.environment["PATH"], ""
    assert "outdated" not in site.call("sync").stdout

    site.environment["PATH"] = path
    site.configure(sync=source, convert={"max_pages": 20_000})
    assert "1 document is outdated" in site.call("sync").stdout
    site.configure(sync=source, convert={"max_pages": 20_000, "hidden": "include"})
    assert {each["name"]: each["revision"] for each in site.json("reconvert", "--outdated")} == {
        "scan.png": 2,
        "pay.xlsx": 2,
    }
    assert "tesseract" in (site / "mirror/scan.png.md").read_text()
    assert site.json("status", "--outdated") == []
    site.call("replay", "--check")


def test_a_pruned_scan_that_would_now_be_read_otherwise_gets_a_new_revision(site):
    folders = {name: {"type": "folder", "path": name} for name in "ab"}
    site.configure(destinations=folders, convert={"ocr_languages": ["rus"]})
    site.write("scan.png", scan())
    [first] = site.json("run", "scan.png", "--to", "a")
    site.call("prune", "--older-than", "0s")

    site.configure(destinations=folders)
    [second] = site.json("run", "scan.png")

    assert [each["revision"] for each in second["outputs"]] == [2, 2]
    texts = [(site / each / first["outputs"][0]["markdown"]).read_text() for each in "ab"]
    assert ["Nine newts" in each for each in texts] == [True, True]
