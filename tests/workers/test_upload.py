"""Upload commands that come twice or late."""

import hashlib

import pytest

from docsaga.events.commands import Command, Rendering, Restore, Target
from docsaga.events.values import CLAIM_NAME, MARKDOWN_TYPE, Document, File
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Condition, Stamp
from docsaga.participants.stores.settings import FolderSettings
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload import claims
from docsaga.participants.upload.uploads import Upload


def folder(path, kind=FolderStore):
    path.mkdir(exist_ok=True)
    return kind(FolderSettings(path=str(path)), "test")


def test_a_claim_that_its_duplicate_overtakes_takes_the_same_folder(tmp_path):
    target = Target("out", "", "a/", owner="log", fence=1)

    class Overtaken(FolderStore):
        def list(self, prefix):
            claims.claim(other := folder(tmp_path), "a", target, [])
            small_objects.write(other, "a/pictures/001.png", b"picture")
            return super().list(prefix)

    claim = claims.claim(folder(tmp_path, Overtaken), "a", target, [File("a.md", "", "digest", 1, MARKDOWN_TYPE)])
    assert (claim.folder, claim.shared) == ("a/", False)
    assert list(tmp_path.glob(f"*/{CLAIM_NAME}")) == [tmp_path / "a" / CLAIM_NAME]


@pytest.mark.parametrize(("links_to", "stays"), [("pictures~2", True), ("pictures", False)])
def test_without_a_copy_an_undo_keeps_the_same_text_only_if_it_links_to_todays_pictures(tmp_path, links_to, stays):
    store, working = folder(tmp_path / "out"), WorkingStore(folder(tmp_path / "working"))
    converted = b"![](pictures/001.png)\n"
    pruned = File("a.md", "a/copy/gone", hashlib.sha256(converted).hexdigest(), len(converted), MARKDOWN_TYPE)
    earlier = Condition(store.head("a/a.md"), Stamp("log", 1))
    small_objects.write(store, "a/a.md", f"![]({links_to}/001.png)\n".encode(), earlier)
    target = Target("out", "", "a/", owner="log", fence=2, restore=Restore(pruned, Rendering("pictures~2/")))
    document = Document("a", "default", "copy", pruned)
    undo = Command("id", "a", "markdown", "undo", 1, "key", 60, document, item={"name": "a.md"}, target=target)
    Upload(store, working, undo).undo()
    assert store.head("a/a.md").exists == stays
