import itertools

import msgspec
import pytest

from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.participant import Work
from docsaga.participants.record.fields import record_fields
from tests.record.scene import ID, inline
from tests.servers.fault_proxy import DROP_REPLY, Refusal


def prototype_fields(document):
    return {key: value for key, value in document.items() if not key.startswith(("_", "saga_"))}


def refuse_bodies_over(scene, size):
    scene.proxy.inject(Refusal(413, "too_large"), when=lambda request: len(request.body) > size)


def test_the_three_databases_have_the_prototypes_shapes(scene):
    report = scene.submission(pictures=1)
    assert scene.send(report, "completed", 9) == []
    files, markdown, pictures = scene.everything()
    entry = {"file_name": "0.png", "file_id": "report:0.png"}
    assert prototype_fields(files[ID]) == {
        "name": "report.docx",
        "content_type": "application/msword",
        "proc_status": "MarkDownCreated",
        "converter": {"mdname": "report.md", "dbname": scene.markdown},
        "az_upload": [entry | {"blobName": "team/report~2/pictures/0.png", "containerName": "media"}],
        "ibm_upload": [entry | {"blobName": "report~2/pictures/0.png", "containerName": "bucket"}],
    }
    assert prototype_fields(markdown[ID]) == {
        "typedoc": "MARKDOWN",
        "filename": "report.md",
        "correlation_id": ID,
        "content_type": "text/markdown",
    }
    assert prototype_fields(pictures["report:0.png"]) == {
        "filename": "0.png",
        "description": "A chart",
        "correlation_id": ID,
        "contenttype": "image/png",
    }
    assert scene.attachment(scene.files, ID, "report.docx") == b"original"
    assert scene.attachment(scene.markdown, ID, "report.md") == b"# original"
    assert scene.attachment(scene.pictures, "report:0.png", "0.png") == b"0 original"
    assert (files[ID]["saga_state"], files[ID]["saga_version"]) == ("completed", 9)
    assert record_fields(report.summary("completed", 9), True, scene.markdown).items() <= files[ID].items()


def test_seven_pictures_in_two_clouds_cost_two_writes_and_no_conflict(scene):
    report = scene.submission(pictures=7)
    scene.send(report, "running", 3)
    scene.send(report, "completed", 30)
    head = scene.head()
    assert len(head["az_upload"] + head["ibm_upload"]) == 14
    assert head["_rev"].startswith("2-")
    writes = [request.status for request in scene.proxy.requests if request.method == "PUT"]
    assert writes == [201] * (2 + 1 + 7)


def test_the_same_version_or_an_older_one_changes_nothing(scene):
    report = scene.submission()
    scene.send(report, "completed", 9)
    before = scene.everything()
    scene.send(report, "completed", 9)
    scene.send(report, "running", 3)
    assert scene.everything() == before


def test_a_file_that_was_refused_is_recorded_as_new(scene):
    scene.send(scene.submission(), "failed", 3, converted=False)
    files, markdown, pictures = scene.everything()
    assert (files[ID]["proc_status"], files[ID]["saga_state"], markdown, pictures) == ("new", "failed", {}, {})
    assert scene.attachment(scene.files, ID, "report.docx") == b"original"


def test_a_conversion_stays_in_the_record_when_a_later_command_has_none(scene):
    report = scene.submission()
    scene.send(report, "running", 3)
    scene.send(report, "failed", 9, converted=False)
    assert scene.faults(report, "failed") == []


def test_a_document_of_the_prototype_keeps_its_id_attachment_and_other_fields(scene):
    attachments = {"report.docx": inline(b"original"), "note.txt": inline(b"theirs")}
    theirs = {"name": "report.docx", "content_type": "their/type", "owner": None}
    scene.edit(scene.files, "Their Id/1", **theirs, proc_status="new", _attachments=attachments)
    before = scene.head("Their Id/1")
    report = scene.submission(record_id="Their Id/1")
    scene.send(report, "completed", 9)
    files, markdown, pictures = scene.everything()
    assert list(files) == list(markdown) == ["Their Id/1"]
    assert theirs.items() <= files["Their Id/1"].items()
    assert files["Their Id/1"]["_attachments"] == before["_attachments"]
    assert {picture["correlation_id"] for picture in pictures.values()} == {"Their Id/1"}
    assert scene.faults(report) == []


def test_what_someone_writes_between_our_read_and_our_write_survives(scene):
    report = scene.submission(content=b"large" * 60_000)
    theirs = {"owner": "them", "_attachments": {"note.txt": inline(b"theirs")}}
    scene.edit(scene.files, ID, name="report.docx")
    scene.before_first_write(scene.files, lambda: scene.edit(scene.files, ID, **theirs))
    scene.send(report, "completed", 9)
    assert (scene.head()["owner"], scene.head()["saga_version"]) == ("them", 9)
    assert scene.attachment(scene.files, ID, "note.txt") == b"theirs"
    assert scene.attachment(scene.files, ID, "report.docx") == b"large" * 60_000


def test_an_attachment_that_is_not_the_original_is_not_taken_for_it(scene):
    scene.edit(scene.files, ID, _attachments={"note.txt": inline(b"theirs")})
    scene.send(scene.submission(), "completed", 9)
    assert scene.attachment(scene.files, ID, scene.head()["name"]) == b"original"
    assert scene.attachment(scene.files, ID, "note.txt") == b"theirs"


@pytest.mark.parametrize("size", [10, 300_000])
@pytest.mark.parametrize("name", ['Отчёт "#1" 100%; a+b?.docx', "_draft.docx", "back\\slash \udc80.docx"])
def test_any_file_name_can_be_attached(scene, name, size):
    report = scene.submission(name=name, content=b"x" * size)
    scene.send(report, "completed", 9)
    head = scene.head()
    assert scene.attachment(scene.files, ID, head["name"]) == b"x" * size
    assert scene.attachment(scene.markdown, ID, head["converter"]["mdname"]).startswith(b"# x")


def test_delete_leaves_a_versioned_stub_and_other_sagas_alone(scene):
    report = scene.submission()
    scene.send(report, "completed", 9)
    scene.edit(scene.files, ID, owner="them")
    scene.edit(scene.pictures, "report-2:0.png", filename="0.png")
    scene.send(report, "deleted", 12)
    files, markdown, pictures = scene.everything()
    assert (markdown, list(pictures)) == ({}, ["report-2:0.png"])
    assert prototype_fields(files[ID]) == {"owner": "them"}
    assert (files[ID]["saga_state"], files[ID]["saga_version"]) == ("deleted", 12)
    assert "_attachments" not in files[ID]


def test_a_forget_removes_the_stub_too_and_spares_a_later_submission(scene):
    report = scene.submission()
    forget = Work(msgspec.structs.replace(report.command("deleted", 12), forget=True))
    scene.send(report, "completed", 9)
    assert scene.participant.perform(forget).output == {"removed": True}
    assert scene.everything() == [{}, {}, {}]
    scene.send(report, "completed", 20)
    scene.participant.perform(forget)
    assert scene.faults(report) == []


@pytest.mark.parametrize("repair", [False, True])
def test_a_writer_that_a_delete_overtakes_removes_what_it_wrote(scene, repair):
    report = scene.submission()
    if repair:
        scene.send(report, "completed", 9)
        scene.remove(scene.markdown, ID)
    scene.before_first_write(scene.markdown, lambda: scene.send(report, "deleted", 12))
    scene.send(report, "completed", 9)
    assert scene.everything()[1:] == [{}, {}]
    assert scene.faults(report, "deleted") == []


def test_a_slow_delete_does_not_erase_the_submission_that_follows_it(scene):
    report = scene.submission()
    scene.send(report, "completed", 9)
    scene.before_first_write(scene.markdown, lambda: scene.send(report, "completed", 20), method="DELETE")
    scene.send(report, "deleted", 12)
    assert scene.faults(report) == []


@pytest.mark.parametrize("order", [*itertools.permutations(range(3)), (0, 2)])
def test_a_new_file_under_a_deleted_id_wins_in_any_order(scene, order):
    old, new = scene.submission(pictures=3), scene.submission(name="new.docx", content=b"new", pictures=1, alt="New")
    commands = [(old, "completed", 9), (old, "deleted", 12), (new, "completed", 20)]
    for index in order:
        scene.send(*commands[index])
    files, markdown, pictures = scene.everything()
    assert (list(files[ID]["_attachments"]), list(markdown[ID]["_attachments"])) == (["new.docx"], ["new.md"])
    assert pictures["report:0.png"]["description"] == "New"
    assert scene.attachment(scene.pictures, "report:0.png", "0.png") == b"0 new"
    assert scene.faults(new) == []


def test_a_refused_file_under_a_deleted_id_clears_the_old_one_even_if_the_delete_never_came(scene):
    scene.send(scene.submission(), "completed", 9)
    scene.send(scene.submission(content=b"corrupt"), "failed", 20, converted=False)
    assert (scene.head()["proc_status"], scene.everything()[1:]) == ("new", [{}, {}])
    assert scene.attachment(scene.files, ID, "report.docx") == b"corrupt"


def test_a_command_that_breaks_off_at_any_write_is_finished_by_its_retry(scene):
    report = scene.submission()
    for state, version, writes in [("completed", 9, 4), ("deleted", 12, 4)]:
        scene.proxy.inject(DROP_REPLY, when=lambda request: request.method in ("PUT", "DELETE"))
        for _ in range(writes):
            with pytest.raises(TransientError, match="did not finish"):
                scene.send(report, state, version)
        assert scene.send(report, state, version) == []
        assert scene.faults(report, state) == []


def test_an_attachment_that_is_too_large_is_left_out_until_the_server_takes_it(scene):
    report = scene.submission(content=b"x" * 20_000)
    refuse_bodies_over(scene, 10_000)
    assert scene.send(report, "completed", 9) == ["record_too_large"]
    before = scene.everything()
    assert len(scene.head()["az_upload"]) == 2 and "_attachments" not in scene.head()
    assert scene.send(report, "completed", 9) == ["record_too_large"]
    assert (scene.everything(), scene.faults(report)) == (before, [])
    scene.proxy.heal()
    assert scene.send(report, "completed", 9) == []
    assert "saga_too_large" not in scene.head()
    assert scene.attachment(scene.files, ID, "report.docx") == b"x" * 20_000


@pytest.mark.parametrize("large", [{"alt": "long " * 4000}, {"content": b"x" * 20_000}])
def test_the_warning_of_an_omission_lasts_until_the_omission_is_made_good(scene, large):
    report = scene.submission(**large)
    refuse_bodies_over(scene, 10_000)
    for command in [("running", 3), ("completed", 9), ("running", 3), ("failed", 10, False)]:
        assert scene.send(report, *command) == ["record_too_large"]
    scene.working.erase(ID, "s1")
    assert scene.send(report, "completed", 11) == ["record_too_large"]
    assert len(scene.records.omissions(ID, ID)) == 1
    scene.proxy.heal()
    assert scene.send(scene.submission(**large), "completed", 12) == []
    assert scene.records.omissions(ID, ID) == []
    assert scene.everything()[2]["report:0.png"]["description"] == large.get("alt", "A chart")


def test_lists_and_descriptions_that_are_too_long_are_cut(scene):
    report = scene.submission(pictures=12, alt="long " * 1000)
    refuse_bodies_over(scene, 2400)
    assert sorted(scene.send(report, "completed", 9)) == ["record_cut", "record_too_large"]
    before = scene.everything()
    assert len(scene.head()["az_upload"]) == len(scene.head()["ibm_upload"]) == 6
    assert scene.attachment(scene.files, ID, "report.docx") == b"original"
    scene.send(report, "completed", 9)
    assert (scene.everything(), scene.faults(report)) == (before, [])


def test_a_record_that_others_have_made_too_large_is_a_clear_error(scene):
    scene.edit(scene.files, ID, notes="x" * 5000)
    refuse_bodies_over(scene, 4000)
    with pytest.raises(PermanentError, match="too large for its server"):
        scene.send(scene.submission(), "completed", 9)


def test_pruned_working_copies_are_a_warning_only_for_what_the_record_lacks(scene):
    report = scene.submission()
    scene.send(report, "running", 3)
    scene.working.erase(ID, "s1")
    assert scene.send(report, "completed", 9) == []
    scene.remove(scene.pictures, "report:1.png")
    assert scene.send(report, "completed", 10) == ["record_incomplete"]
    assert scene.head()["saga_version"] == 10
    assert len(scene.faults(report)) == 1
    assert scene.send(scene.submission(), "completed", 11) == []
    assert scene.faults(report) == []


def test_a_server_that_throttles_or_has_lost_a_database_is_unhealthy(scene):
    report = scene.submission()
    scene.proxy.inject(Refusal(429, retry_after="0"))
    with pytest.raises(UnhealthyError):
        scene.send(report, "completed", 9)
    scene.proxy.heal()
    scene.server.request("DELETE", scene.pictures)
    for action in (lambda: scene.send(report, "completed", 9), scene.participant.check):
        with pytest.raises(UnhealthyError, match=r"record\.pictures_database"):
            action()


def test_a_health_check_is_invisible_to_readers_of_the_databases(scene):
    scene.participant.check()
    assert scene.server.request("GET", scene.files, "_changes").json()["results"] == []
