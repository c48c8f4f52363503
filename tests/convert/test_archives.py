"""ZIP archives and mailboxes, as one document each."""

import json
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest

from docsaga.participants.convert.skipped_names import reason_to_skip
from tests.convert.making import (
    EXAMPLES,
    MARKUP_LOOKALIKES,
    codes,
    convert,
    image,
    pack,
    paragraph,
    pdf,
    refusal,
    stored,
    texts,
    typed,
    with_picture,
    word,
)
from tests.convert.test_mail import mail

TWO_PAGES = pdf(typed("Apples are red."), typed("Pears are green."))
NOTEBOOK = json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "a" * 60}]})


def zipped(members, **settings):
    return convert(members if isinstance(members, bytes) else pack(members), name="all.zip", **settings)


def chunks(conversion):
    return [json.loads(line) for line in conversion.chunks.splitlines()]


def test_each_member_has_a_heading_and_pages_of_its_own_and_its_chunks_name_it():
    inner = pack({"c.pdf": TWO_PAGES, "d.md": "# Notes\n\nPlums"})
    conversion = zipped({"b/inner.zip": inner, "a.pdf": TWO_PAGES, "b/": ""}, chunks=True)
    pages = "<!-- page 1 -->\n\nApples are red.\n\n<!-- page 2 -->\n\nPears are green."
    assert conversion.markdown == (
        f"# a.pdf\n\n{pages}\n\n# b/inner.zip\n\n## c.pdf\n\n{pages}\n\n## d.md\n\n### Notes\n\nPlums\n"
    )
    assert [(each["member"], each["pages"]) for each in chunks(conversion)] == [
        ("a.pdf", [1, 2]),
        ("b/inner.zip/c.pdf", [1, 2]),
        ("b/inner.zip/d.md", []),
    ]
    assert conversion.warnings == []


def test_the_chunks_of_slides_stay_under_their_member():
    conversion = zipped({name: (EXAMPLES / name).read_bytes() for name in ("slides.pptx", "report.docx")}, chunks=True)
    assert {(each["member"], each["headings"][0]) for each in chunks(conversion)} == {
        ("report.docx", "report.docx"),
        ("slides.pptx", "slides.pptx"),
    }


def test_members_share_the_numbers_of_pictures():
    red, blue = image("red"), image("blue")
    conversion = zipped({"a.docx": with_picture(red), "b.docx": with_picture(blue), "c.docx": with_picture(red)})
    assert stored(conversion) == [red, blue]
    assert [conversion.markdown.count(f"pictures/00{number}.png") for number in (1, 2)] == [2, 1]


def test_a_name_is_only_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"{each}.txt" for each in (*MARKUP_LOOKALIKES[:-2], "../up", f"{tmp_path}/here")]
    assert sorted(texts(zipped(dict.fromkeys(names, "Text")).markdown, "h1")) == sorted(names)
    assert list(tmp_path.iterdir()) == []


def test_names_are_read_as_macos_and_windows_write_them():
    content = pack({"XXXXXXXX.txt": "Text", "a\\Y.txt": "Text"})
    content = content.replace(b"XXXXXXXX", "Пруд".encode()).replace(b"\\Y.txt", "\\ü.txt".encode("cp437"))
    assert texts(zipped(content).markdown, "h1") == ["a/ü.txt", "Пруд.txt"]


def test_what_a_folder_would_skip_is_left_out_and_named():
    left_out = {".env": "KEY=SECRET", "photo.png": image(), "cut.docx": word("<w:p>"), "~$a.txt": "SECRET"}
    conversion = zipped({"a.txt": "Text", ".git/a.txt": "SECRET", ".git/b.txt": "SECRET", **left_out})
    assert (conversion.markdown, codes(conversion)) == ("# a.txt\n\nText\n", ["member_left_out"])
    assert conversion.warnings[0].message.endswith(
        "(.env is skipped: text with the extension .env, cut.docx is corrupt, photo.png is skipped: a PNG image, "
        ".git is skipped: version control, ~$a.txt is skipped: lock file)."
    )
    assert "```log\nStarted\n```" in zipped({"a.log": "Started"}, readers={"log": "text"}).markdown


@pytest.mark.parametrize("name", ["._a.docx", ".~lock.a.odt#", "__MACOSX", ".Trash-1000", "$Recycle.Bin", "#recycle"])
def test_the_names_that_are_skipped(name):
    assert reason_to_skip(name) and reason_to_skip(f"My {name}") is None


def test_a_link_and_an_unbounded_method_are_left_out():
    stream, link = BytesIO(), zipfile.ZipInfo("link.txt")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(link, "../notes.txt")
        archive.writestr("b.txt", "Text", zipfile.ZIP_BZIP2)
        archive.writestr("c.txt", "Text")
    conversion = zipped(stream.getvalue())
    assert codes(conversion) == ["member_left_out"]
    assert "b.txt is not packed with Deflate, link.txt is a link" in conversion.warnings[0].message


def test_an_archive_with_nothing_readable_left_fails():
    whole = pack({"a.txt": "Nine newts were seen. " * 20})
    locked = bytearray(whole)
    locked[whole.index(b"PK\x01\x02") + 8] |= 1
    flipped = whole[:40] + bytes(8) + whole[48:]
    faults = [refusal(content, name="all.zip").code for content in (whole[:-30], flipped, bytes(locked))]
    assert faults == ["corrupt", "corrupt", "encrypted"]
    assert codes(zipped({})) == ["no_content"]


def test_archives_are_followed_three_deep():
    content = pack({"4.txt": "Level 4"})
    for level in (3, 2, 1):
        content = pack({f"{level}.txt": f"Level {level}", "inner.zip": content})
    conversion = zipped(content)
    assert texts(conversion.markdown, "p") == ["Level 1", "Level 2", "Level 3"]
    assert "inner.zip is nested too deeply" in conversion.warnings[0].message


@pytest.mark.parametrize(
    ("setting", "limit", "name", "contents"),
    [
        ("max_pages", 3, "a.pdf", [TWO_PAGES] * 2),
        ("max_cells", 7, "a.csv", ["a,b\n1,2"] * 2),
        ("max_pictures", 1, "a.docx", [with_picture(image()), with_picture(image("blue"))]),
        ("max_markup_bytes", 150, "a.txt", ["a" * 100] * 2),
        ("max_unpacked_bytes", 150_000, "a.docx", [word(paragraph("a" * 100_000))] * 2),
        ("max_markup_bytes", 150, "a.log", ["a" * 100] * 2),
        ("max_markup_bytes", 150, "a.ipynb", [NOTEBOOK] * 2),
        ("max_markup_bytes", 150, "a.md", ["a" * 100] * 2),
        ("max_markup_bytes", 150, "page", ["<html>" + "a" * 100] * 2),
        ("max_members", 3, "a.zip", [pack({"a.txt": "Text"})] * 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limits_count_all_members_together(setting, limit, name, contents):
    settings = {setting: limit, "readers": {"log": "text", "ipynb": "text"}}
    assert zipped({name: contents[0]}, **settings).warnings == []
    error = refusal(pack({f"1/{name}": contents[0], f"2/{name}": contents[1]}), name="all.zip", **settings)
    assert (error.code, setting in error.message) == ("too_large", True)


def test_a_small_archive_that_unpacks_past_the_limits_is_refused_under_a_memory_cap():
    inner = pack({f"{number}.txt": b"a" * 20_000_000 for number in range(14)})
    bomb = pack({f"{number}.zip": inner for number in range(20)})
    script = (
        "import io, resource, sys; from docsaga.participants.convert.converter import *;"
        "resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20,) * 2);"
        "Converter(ConvertSettings(pdf_engine='basic')).convert(io.BytesIO(sys.stdin.buffer.read()), 'a.zip', max)"
    )
    error = subprocess.run([sys.executable, "-c", script], input=bomb, capture_output=True).stderr.decode()
    assert len(bomb) < 100_000 and "RefusedError: a.zip exceeds the limit" in error


def mailbox(*messages):
    return b"".join(b"From ada@example.org Mon Mar  1 10:00:00 2021\n" + bytes(each) + b"\n" for each in messages)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_message_of_a_mailbox_stands_under_its_subject(line_end):
    first = b"Subject: Pond\n\n>From the north\n\nFrom the south\nand back\n"
    content = mailbox(first, mail("", "No subject", **{"a.pdf": TWO_PAGES}))
    conversion = convert(content.replace(b"\n", line_end), name="Inbox", chunks=True)
    assert texts(conversion.markdown, "h1", "h3") == ["Pond", "message 2", "Attachment: a.pdf"]
    assert texts(conversion.markdown, "p")[:2] == ["From the north", "From the south\nand back"]
    assert [each["member"] for each in chunks(conversion)] == ["message 1", "message 2", "message 2"]


def test_deleted_and_damaged_messages_are_left_out_and_named():
    deleted, cut = b"X-Mozilla-Status: 0009\nSubject: Gone\n\nText\n", bytes(mail("Cut", **{"a.pdf": TWO_PAGES}))[:-99]
    content = mailbox(b"X-Mozilla-Status: 0001\nSubject: Pond\n\nText\n", deleted, cut)
    conversion = convert(content, name="all.mbox")
    assert texts(conversion.markdown, "h1") == ["Pond"]
    assert "(message 2 is deleted, message 3 is corrupt)" in conversion.warnings[0].message
    assert texts(convert(content, name="all.mbox", hidden="include").markdown, "h1") == ["Pond", "Gone"]


def test_a_mailbox_that_is_none_or_too_long_is_refused():
    assert refusal(b"Access denied", name="all.mbox").code == "corrupt"
    assert refusal(mailbox(*[mail("Pond")] * 3), name="all.mbox", max_members=2).code == "too_large"


def test_a_mail_reads_an_attached_archive_but_no_attached_settings():
    content = bytes(mail("Pond", **{"a.zip": pack({"a.pdf": TWO_PAGES}), "a.json": b'{"key": "SECRET"}'}))
    conversion = convert(content, name="mail.eml")
    assert conversion.markdown.endswith("## Attachment: a.zip\n\n### a.pdf\n\nApples are red.\n\nPears are green.\n")
    assert codes(conversion) == ["attachment_left_out"]


@pytest.mark.parametrize(
    ("name", "content", "method", "code", "cause"),
    [
        ("a.txt", "Text", zipfile.ZIP_LZMA, "unsupported", "a.txt is not packed with Deflate. Pack"),
        ("a.docx", "", zipfile.ZIP_STORED, "empty", "a.docx is empty"),
        ("report", "", zipfile.ZIP_STORED, "empty", "report is empty"),
        ("a.docx", "Access denied", zipfile.ZIP_STORED, "unsupported", "not what its name says"),
    ],
)
def test_any_fault_that_leaves_no_member_fails_the_archive(name, content, method, code, cause):
    with zipfile.ZipFile(stream := BytesIO(), "w") as archive:
        archive.writestr(name, content, method)
        archive.writestr(".env", "KEY=SECRET")
    error = refusal(stream.getvalue(), name="all.zip")
    assert (error.code, cause in error.message) == (code, True)


def test_an_archive_whose_members_are_all_skipped_on_purpose_is_only_empty():
    assert codes(zipped({"main.py": "pass", "__init__.py": ""})) == ["member_left_out", "no_content"]


@pytest.mark.parametrize(
    ("setting", "large"),
    [
        ("max_markup_bytes", {"a.txt": "a" * 1100}),
        ("max_markup_bytes", {"a.log": "a" * 900, "b.log": "b" * 900}),
        ("max_unpacked_bytes", {"a.txt": "a" * 1100}),
    ],
)
def test_an_attachment_that_is_too_large_leaves_room_for_the_next(setting, large):
    content = bytes(mail("Pond", **{"a.zip": pack(large), "b.zip": pack({"b.txt": "b" * 300}), "c.txt": b"c" * 300}))
    conversion = convert(content, name="a.eml", readers={"log": "text"}, **{setting: 1000})
    assert texts(conversion.markdown, "p")[-2:] == ["b" * 300, "c" * 300]
    assert "(a.zip is too large)" in conversion.warnings[0].message


def test_the_mails_of_an_archive_share_a_limit_for_their_attachments():
    content = bytes(mail("A", **{"a.zip": pack({"a.txt": "a" * 100_000})}))
    conversion = zipped({"1.eml": content, "2.eml": content}, max_unpacked_bytes=150_000)
    assert conversion.markdown.count("a" * 100_000) == 1
    assert "(a.zip is too large in 2.eml)" in conversion.warnings[0].message


@pytest.mark.parametrize(
    "separator",
    [
        "From 1690@xxx Mon Mar 01 10:00:00 +0000 2021",
        "From ada at example.org  Mon Mar  1 10:00 CET 2021",
        "From ada@example.org Mon, 1 Mar 2021 10:00:00 +0100 (CET)",
        "From ada@example.org 2021-03-01T10:00:00Z",
        "From - Mon Mar  1 10:00:00 2021",
        "From - ",
        "From ",
    ],
)
def test_only_a_line_with_the_shape_of_a_separator_starts_a_message(separator):
    body = "From Monday the rule is\nNote: no dogs\n\nFrom Monday 1 March at 10:30\nPlace: the pond"
    content = f"{separator}\nSubject: Rules\n\n{body}\n\n{separator}\nSubject: Pond\n\nText\n"
    markdown = convert(content.encode(), name="Inbox").markdown
    assert texts(markdown, "h1", "p") == ["Rules", *body.split("\n\n"), "Pond", "Text"]


@pytest.mark.parametrize(
    ("labels", "is_deleted"),
    [
        ("Trash,Opened", True),
        ("Unread,\n Spam", True),
        ("=?UTF-8?Q?Gr=C3=BC=C3=9Fe,Trash?=", True),
        ("=?UTF-8?Q?Papierkorb,Ge=C3=B6ffnet?=", True),
        ("Корзина,Открытые", True),
        ('Inbox,Trash pickup,Work/Spam,"Eggs,Spam,Ham"', False),
    ],
)
def test_gmails_trash_and_spam_count_as_deleted(labels, is_deleted):
    content = mailbox(mail("Pond"), f"X-Gmail-Labels: {labels}\nSubject: Labelled\n\nText\n".encode())
    assert texts(convert(content, name="a.mbox").markdown, "h1") == (["Pond"] if is_deleted else ["Pond", "Labelled"])
    assert texts(convert(content, name="a.mbox", hidden="include").markdown, "h1") == ["Pond", "Labelled"]
