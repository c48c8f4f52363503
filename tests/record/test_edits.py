"""An edit of a mirrored file replaces what docsaga wrote to the record, and nothing else."""

import pytest

from tests.record.scene import ID, inline

THEIRS = {"owner": "them", "_attachments": {"note.txt": inline(b"theirs")}}


@pytest.fixture
def old(scene):
    old = scene.submission(pictures=3, mirrored=True)
    scene.send(old, "completed", 9)
    return old


@pytest.fixture
def new(scene):
    return scene.submission(content=b"edited", pictures=1, mirrored=True)


def annotated(scene):
    return [(scene.files, ID), (scene.markdown, ID), (scene.pictures, "report:0.png"), (scene.pictures, "report:1.png")]


def notes(scene):
    owners = [scene.server.request("GET", *each).json().get("owner") for each in annotated(scene)]
    return owners, [scene.attachment(*each, "note.txt") for each in annotated(scene)]


@pytest.mark.parametrize("fails_first", [False, True])
def test_what_others_have_added_survives_an_edit_and_goes_with_a_delete(scene, old, new, fails_first):
    for document in annotated(scene):
        scene.edit(*document, **THEIRS)
    if fails_first:
        scene.send(scene.submission(content=b"corrupt", mirrored=True), "failed", 15, converted=False)
        assert (scene.head()["proc_status"], scene.attachment(scene.markdown, ID, "report.md")) == ("new", None)
    for command in [(new, "completed", 20), (old, "completed", 9), (new, "completed", 21)]:
        scene.send(*command)
        assert (notes(scene), scene.faults(new)) == ((["them"] * 4, [b"theirs"] * 4), [])
    assert scene.attachment(scene.files, ID, "report.docx") == b"edited"
    assert scene.attachment(scene.markdown, ID, "report.md") == b"# edited"
    pictures = {key: sorted(each["_attachments"]) for key, each in scene.everything()[2].items()}
    assert pictures == {"report:0.png": ["0.png", "note.txt"], "report:1.png": ["note.txt"]}

    scene.send(old, "completed", 30)
    assert (notes(scene)[1], scene.faults(old)) == ([b"theirs"] * 4, [])
    scene.send(old, "deleted", 40)
    assert (notes(scene)[1], scene.faults(old, "deleted")) == ([None] * 4, [])


def test_a_writer_that_an_edit_overtakes_leaves_none_of_the_old_pictures(scene, new):
    scene.send(scene.submission(content=b"first", pictures=0, mirrored=True), "completed", 5)
    scene.before_first_write(scene.pictures, lambda: scene.send(new, "completed", 20))
    scene.send(scene.submission(pictures=3, mirrored=True), "completed", 9)
    assert (list(scene.everything()[2]), scene.faults(new)) == (["report:0.png"], [])


@pytest.mark.parametrize("wins", [False, True])
def test_an_attachment_in_a_conflicting_leaf_from_before_an_edit_survives(scene, old, new, wins):
    before = {key: value for key, value in scene.head().items() if not key.startswith("_")}
    scene.send(new, "completed", 20)
    attachments = THEIRS["_attachments"] | {"report.docx": inline(b"original")}
    scene.server.add_leaf(scene.files, ID, before | {"_attachments": attachments}, wins=wins)
    scene.send(new, "completed", 21)
    assert [scene.attachment(scene.files, ID, name) for name in attachments] == [b"theirs", b"edited"]
    assert scene.faults(new) == []


def test_an_attachment_in_a_conflicting_leaf_of_the_output_from_before_a_delete_stays_deleted(scene, old, new):
    outputs = annotated(scene)[1:3]
    before = [scene.server.request("GET", *each).json() for each in outputs]
    scene.send(old, "deleted", 15)
    scene.send(new, "completed", 20)
    for output, fields in zip(outputs, before, strict=True):
        scene.server.add_leaf(*output, fields | THEIRS)
    scene.send(new, "completed", 21)
    assert ([scene.attachment(*each, "note.txt") for each in outputs], scene.faults(new)) == ([None, None], [])


def test_no_attachment_outlives_a_delete_that_another_file_has_overtaken(scene):
    scene.send(scene.submission(pictures=2), "completed", 9)
    for document in annotated(scene):
        scene.edit(*document, **THEIRS)
    other = scene.submission(content=b"other", pictures=1)
    scene.send(other, "completed", 20)
    assert (notes(scene)[1], scene.faults(other)) == ([None] * 4, [])
