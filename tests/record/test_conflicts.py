import pytest

from tests.record.scene import ID, inline


def documents(scene):
    return [(scene.files, ID), (scene.markdown, ID), (scene.pictures, "report:0.png")]


def leaf_counts(scene):
    return [len(scene.server.leaves(*document)) for document in documents(scene)]


def add_leaves(scene, *, wins, **fields):
    for document in documents(scene):
        scene.server.add_leaf(*document, {"saga_version": 3} | fields, wins=wins)


@pytest.mark.parametrize("wins", [False, True])
def test_a_delete_removes_every_leaf(scene, wins):
    report = scene.submission()
    scene.send(report, "completed", 9)
    add_leaves(scene, wins=wins, _attachments={"report.docx": inline(b"original")})
    scene.send(report, "deleted", 12)
    assert leaf_counts(scene) == [1, 0, 0]
    assert "_attachments" not in scene.head()
    assert scene.faults(report, "deleted") == []


@pytest.mark.parametrize("wins", [False, True])
def test_a_conflict_is_a_fault_and_an_update_resolves_it_keeping_what_others_added(scene, wins):
    report = scene.submission()
    scene.send(report, "completed", 9)
    add_leaves(scene, wins=wins, owner="them", _attachments={"note.txt": inline(b"theirs")})
    assert sum("conflicting revisions" in fault for fault in scene.faults(report)) == 3
    assert "_conflicts" not in scene.records.read(ID)
    scene.working.erase(ID, "s1")
    assert scene.send(report, "completed", 9) == []
    assert (leaf_counts(scene), scene.faults(report)) == ([1, 1, 1], [])
    assert scene.head()["owner"] == "them"
    assert scene.attachment(scene.files, ID, "note.txt") == b"theirs"


@pytest.mark.parametrize("wins", [False, True])
def test_a_leaf_from_before_a_delete_does_not_bring_the_original_back(scene, wins):
    report = scene.submission()
    scene.send(report, "deleted", 12)
    old = {"saga_version": 9, "saga_state": "completed", "_attachments": {"report.docx": inline(b"original")}}
    scene.server.add_leaf(scene.files, ID, old, wins=wins)
    assert f"{scene.files} has conflicting revisions of {ID}." in scene.faults(report, "deleted")
    scene.send(report, "completed", 9)  # A late writer, which the stub must still stop.
    assert (leaf_counts(scene), scene.faults(report, "deleted")) == ([1, 0, 0], [])
