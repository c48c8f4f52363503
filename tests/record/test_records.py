import io

import pytest

from docsaga.participants.errors import MissingError, PermanentError
from tests.record.scene import ID, inline

HARMS = {
    "has no document": lambda scene: scene.remove(scene.files, ID),
    "lacks the original": lambda scene: scene.remove(scene.files, ID, "report.docx"),
    "gives the state as running": lambda scene: scene.edit(scene.files, ID, saga_state="running"),
    "does not say that the document was converted": lambda scene: scene.edit(scene.files, ID, proc_status="new"),
    "az_upload": lambda scene: scene.edit(scene.files, ID, az_upload=[]),
    "lacks the Markdown": lambda scene: scene.remove(scene.markdown, ID),
    "1 pictures in 1 documents": lambda scene: scene.remove(scene.pictures, "report:0.png"),
    "1 pictures in 2 documents": lambda scene: scene.remove(scene.pictures, "report:0.png", "0.png"),
    "2 pictures in 3 documents": lambda scene: scene.edit(scene.pictures, "report:stray.png"),
}


@pytest.mark.parametrize("fault", HARMS)
def test_each_fault_is_found_and_the_same_command_repairs_it(scene, fault):
    report = scene.submission()
    scene.send(report, "completed", 9)
    HARMS[fault](scene)
    [found] = scene.faults(report)
    assert fault in found
    scene.send(report, "completed", 9)
    assert scene.faults(report) == []


def test_content_that_outlives_a_delete_is_found_and_repaired(scene):
    report = scene.submission()
    scene.send(report, "deleted", 12)
    scene.edit(scene.markdown, ID, saga_version=3)
    assert scene.faults(report, "deleted") == [f"{scene.markdown} still holds deleted content."]
    scene.send(report, "deleted", 13)
    assert scene.faults(report, "deleted") == []


def test_a_record_that_is_ahead_of_the_log_is_a_fault_but_a_saga_in_flight_has_none(scene):
    report = scene.submission()
    assert scene.faults(report, "running") == []
    scene.send(report, "completed", 9)
    assert "later version than the log" in scene.faults(report, version=5)[0]


def test_an_id_that_is_no_document_reads_as_nothing(scene):
    scene.edit(scene.files, "a/b?c", owner="them")
    assert scene.records.read("a/b?c")["owner"] == "them"
    assert [scene.records.read(name) for name in ("other", "", "..", "_all_docs", "\udc80")] == [None] * 5


def test_the_original_is_the_attachment_under_the_name_or_else_the_only_one(scene):
    scene.edit(scene.files, "named", name="b.docx", _attachments={"a.txt": inline(b"a"), "b.docx": inline(b"b")})
    scene.edit(scene.files, "alone", _attachments={"Отчёт #1.pdf": inline(b"pdf")})
    for record_id, expected in [("named", ("b.docx", b"b")), ("alone", ("Отчёт #1.pdf", b"pdf"))]:
        sink = io.BytesIO()
        assert (scene.records.fetch_original(record_id, sink), sink.getvalue()) == expected


def test_a_message_for_a_file_that_is_not_there_says_what_to_do(scene):
    scene.edit(scene.files, "bare", name="a.docx")
    scene.edit(scene.files, "two", _attachments={"a.docx": inline(b"a"), "b.docx": inline(b"b")})
    for record_id, kind, remedy in [
        ("absent", MissingError, "Save it there"),
        ("bare", MissingError, "Attach the file"),
        ("two", PermanentError, "Set that"),
    ]:
        with pytest.raises(kind, match=remedy):
            scene.records.fetch_original(record_id, io.BytesIO())
