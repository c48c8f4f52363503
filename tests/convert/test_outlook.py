"""Outlook's code pages, its bodies in RTF, and its items that are no mail."""

from datetime import UTC, datetime
from uuid import UUID

import pytest
from compressed_rtf import compress

from tests.convert.making import codes, convert, refusal, texts
from tests.convert.outlook import EightBit, item

CLASS, SUBJECT, TEXT, RTF, HTML = 0x001A, 0x0037, 0x1000, 0x1009, 0x1013
CODE_PAGE, INTERNET_CODE_PAGE, LOCALE = 0x3FFD, 0x3FDE, 0x3FF1
MEETING, TASK, CONTACT = (UUID(f"0006200{digit}-0000-0000-c000-000000000046") for digit in (2, 3, 4))
FROM_HTML = (
    rb"{\rtf1\ansi\ansicpg1252\fromhtml1\deff0{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset128 Gothic;}}"
    rb"{\*\generator Exchange;}{\*\htmltag64 <p>}%b{\*\htmltag72 </p>}}"
)


def read(values):
    return convert(item(values), name="item.msg")


def fields(values):
    return texts(read(values).markdown, "p")[0].split("\n")


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("subject", "encoding", "stated"),
    [
        ("RE: Акт", "cp1251", {CODE_PAGE: 1251, INTERNET_CODE_PAGE: 65001}),
        ("RE: Акт", "cp1251", {INTERNET_CODE_PAGE: 20866}),
        ("RE: Акт", "cp1251", {LOCALE: 0x0419, CODE_PAGE: 1200}),
        ("Договор аренды", "cp1251", {LOCALE: 0x0409, INTERNET_CODE_PAGE: 65001}),
        ("Tea £5", "cp1252", {CODE_PAGE: 1252}),
        ("①会議", "cp932", {CODE_PAGE: 932}),
        ("會議", "big5", {CODE_PAGE: 950}),
        ("Pond", "ascii", {CODE_PAGE: 709, INTERNET_CODE_PAGE: 12345}),
    ],
)
def test_a_message_is_read_in_the_code_page_that_it_states(subject, encoding, stated):
    conversion = read({SUBJECT: EightBit(subject.encode(encoding) + b"\0"), **stated})
    assert (conversion.markdown, conversion.properties["title"]) == (f"# {subject}\n", subject)


def test_an_html_body_is_read_in_the_charset_that_it_was_sent_in():
    assert read({HTML: "<p>Юг".encode("koi8-r"), INTERNET_CODE_PAGE: 20866, CODE_PAGE: 1251}).markdown == "Юг\n"


@pytest.mark.parametrize(
    ("rtf", "expected"),
    [
        (
            rb"4 m{\*\htmltag84 <sup>}\htmlrtf {\super\htmlrtf0 2\htmlrtf }\htmlrtf0 {\*\htmltag92 </sup>}",
            "4 m<sup>2</sup>",
        ),
        (rb"caf\'e9 \{\rquote\}\u8364?5 \u-10179?\u-8704\'3f", "café {’}€5 😀"),
        (rb"\htmlrtf {\f1 \htmlrtf0 \'89\'ef\'8b\'63\htmlrtf }\htmlrtf0  \'a3", "会議 £"),
        (rb"a{\*\htmltag84 &amp;}\htmlrtf &\htmlrtf0 b{\*\mhtmltag84 <img src=x>}", "a&b"),
        (rb"Shown{\*\htmltag84 <span hidden>}Secret{\*\htmltag92 </span>}", "Shown"),
    ],
)
def test_the_html_inside_an_rtf_body_is_the_body(rtf, expected):
    assert read({TEXT: "Plain", RTF: compress(FROM_HTML % rtf)}).markdown == f"{expected}\n"


def test_the_html_inside_an_rtf_body_is_in_the_code_page_of_that():
    assert read({RTF: compress(FROM_HTML.replace(b"1252", b"1251") % rb"\'de\'e3")}).markdown == "Юг\n"


def test_a_body_that_was_written_as_rtf_keeps_its_formatting():
    assert read({TEXT: "103", RTF: compress(rb"{\rtf1\ansi 10{\super 3}\par}")}).markdown == "10<sup>3</sup>\n"
    assert read({TEXT: "Plain", RTF: compress(rb"{\rtf1\ansi\fromtext Other\par}")}).markdown == "Plain\n"


def test_the_plain_text_stands_in_for_a_body_that_is_empty_or_damaged():
    damaged = compress(FROM_HTML % b"Rich")[:-9]
    assert read({TEXT: "Plain", HTML: b"<body></body>"}).markdown == "Plain\n"
    conversion = read({TEXT: "Plain", RTF: damaged})
    assert (conversion.markdown, codes(conversion)) == ("Plain\n", ["part_missing"])
    assert refusal(item({RTF: damaged}), name="item.msg").code == "corrupt"


def test_a_message_with_a_damaged_name_of_a_stream_is_corrupt():
    content = item({SUBJECT: "Pond"}).replace("__sub".encode("utf-16le"), "_/sub".encode("utf-16le"))
    assert refusal(content, name="item.msg").code == "corrupt"


def test_a_meeting_says_when_and_where():
    meeting = {
        CLASS: "IPM.Schedule.Meeting.Request",
        (MEETING, 0x8208): "Boat shed",
        (MEETING, 0x820D): utc(2026, 5, 12, 12, 0),
        (MEETING, 0x820E): utc(2026, 5, 12, 13, 30),
        (MEETING, 0x8232): "every Tuesday",
    }
    times = ["Start: 2026-05-12 12:00+00:00", "End: 2026-05-12 13:30+00:00"]
    assert fields(meeting) == [*times, "Repeats: every Tuesday", "Location: Boat shed"]


@pytest.mark.parametrize(("day", "hour"), [(11, 22), (12, 0), (12, 7)], ids=["Berlin", "UTC", "Seattle"])
def test_an_event_of_whole_days_keeps_its_days_in_any_zone(day, hour):
    times = {(MEETING, 0x820D): utc(2026, 5, day, hour), (MEETING, 0x820E): utc(2026, 5, day + 2, hour)}
    assert fields({CLASS: "IPM.Appointment", (MEETING, 0x8215): True, **times}) == [
        "Start: 2026-05-12",
        "End: 2026-05-13",
    ]


def test_a_task_says_when_it_is_due_and_how_far_it_is():
    dates = {(TASK, 0x8104): utc(4501, 1, 1), (TASK, 0x8105): utc(2026, 6, 1)}
    task = {CLASS: "IPM.Task", (TASK, 0x8101): 1, (TASK, 0x8102): 0.25, (TASK, 0x811F): "Ada", **dates}
    assert fields(task) == ["Due date: 2026-06-01", "Status: In progress", "Done: 25%", "Owner: Ada"]


def test_a_contact_gives_its_card():
    contact = {
        CLASS: "IPM.Contact",
        0x3001: "Ada Reed",
        0x3A16: "Garden Club",
        0x3A1C: "0100 123",
        0x3A15: "1 Mill Lane\r\nLeeds",
        0x3A42: utc(1980, 2, 28, 23),
        (CONTACT, 0x801B): "1 Mill Lane\r\nLeeds",
        (CONTACT, 0x8083): "/o=Club/cn=ada",
        (CONTACT, 0x8084): "ada@example.org",
    }
    assert fields(contact) == [
        "Name: Ada Reed",
        "Company: Garden Club",
        "Mobile phone: 0100 123",
        "Email: ada@example.org",
        "Business address: 1 Mill Lane, Leeds",
        "Birthday: 1980-02-29",
    ]


@pytest.mark.parametrize(
    "stated", [{INTERNET_CODE_PAGE: 1252}, {INTERNET_CODE_PAGE: 28591}, {INTERNET_CODE_PAGE: 65001, LOCALE: 0x0809}]
)
def test_a_western_message_is_not_left_to_a_guess(stated):
    conversion = read({SUBJECT: EightBit(b"Tea,\xa35"), 0x1000: EightBit(b"5 \xb5g")} | stated)
    assert (conversion.markdown, conversion.warnings) == ("# Tea,£5\n\n5 µg\n", [])


def test_a_close_guess_at_a_code_page_gives_a_warning():
    assert codes(read({SUBJECT: EightBit(b"Tea,\xa35")})) == ["encoding_unsure"]


def test_a_birthday_that_is_saved_without_a_zone_keeps_its_day():
    assert fields({CLASS: "IPM.Contact", 0x3A42: utc(1980, 2, 29, 11, 59)}) == ["Birthday: 1980-02-29"]


def test_a_contact_group_gives_its_members():
    member = bytes(23) + b"\x80" + "Ada\0SMTP\0ada@example.org\0".encode("utf-16le")
    assert fields({CLASS: "IPM.DistList", (CONTACT, 0x8054): [member]}) == ["Members: Ada <ada@example.org>"]
