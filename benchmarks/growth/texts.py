"""Web pages, plain formats, mails and archives that are large in one way each."""

import json
from email.message import EmailMessage

from benchmarks.growth.inputs import SENTENCE, packed, repeated, sized


def _page(body: str, head: str = "") -> bytes:
    return f"<!DOCTYPE html><html><head>{head}</head><body>{body}</body></html>".encode()


def _mail(number: int) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "ada@example.org", "team@example.org", f"Report {number}"
    message.set_content(SENTENCE * 5)
    return message


@sized(1_000, "html")
def html_sections(count: int) -> bytes:
    text = f'<p>{SENTENCE}<a href="https://example.org/{{n}}">More</a></p>'
    return _page(repeated(f"<div><h2>Section {{n}}</h2>{text}<ul><li>One<ul><li>Two</ul></ul></div>", count))


@sized(1_000, "html")
def html_merged_rows(count: int) -> bytes:
    pair = '<tr><td rowspan="2">Group {n}<td colspan="2">Wide {n}<tr><td>{n}<td>{n}.5'
    return _page(f"<table>{repeated(pair, count // 2)}</table>")


@sized(500, "html")
def html_styles(count: int) -> bytes:
    rules = repeated("div .c{n} { font-weight: bold } .c{n} span { display: none }", count)
    body = repeated(f'<div><p class="c{{n}}">{SENTENCE}<span>hidden</span></p></div>', count)
    return _page(body, f"<style>{rules}</style>")


@sized(500, "html")
def html_footnotes(count: int) -> bytes:
    body = f'<p>{SENTENCE}<a id="r{{n}}" href="#n{{n}}" role="doc-noteref"><sup>{{n}}</sup></a></p>'
    note = f'<li id="n{{n}}"><p>{SENTENCE}<a href="#r{{n}}" role="doc-backlink">Back</a></p></li>'
    return _page(f'{repeated(body, count)}<section role="doc-endnotes"><ol>{repeated(note, count)}</ol></section>')


@sized(100, "epub")
def epub_chapters(count: int) -> bytes:
    items = repeated('<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>', count)
    spine = repeated('<itemref idref="c{n}"/>', count)
    parts: dict[str, str | bytes] = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
        "book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    return packed(parts | {f"{number}.xhtml": html_sections(3) for number in range(1, count + 1)})


@sized(300, "md")
def markdown_sections(count: int) -> bytes:
    section = f"## Section {{n}}\n\n{SENTENCE}[^{{n}}]\n\n- One\n  - Two\n\n| A | B |\n|---|---|\n| 1 | 2 |\n\n"
    return (repeated(section, count) + repeated(f"[^{{n}}]: {SENTENCE}\n\n", count)).encode()


@sized(10_000, "txt")
def text_lines(count: int) -> bytes:
    return repeated(f"{{n}} {SENTENCE}\n", count).encode()


@sized(10_000, "csv")
def csv_rows(count: int) -> bytes:
    return ("Order,Customer,Price\n" + repeated('{n},"Müller, {n}",{n}.50\n', count)).encode("cp1252")


@sized(300, "ipynb")
def notebook_cells(count: int) -> bytes:
    text = {"cell_type": "markdown", "source": [SENTENCE]}
    code = {"cell_type": "code", "source": ["print(1)"], "outputs": [{"output_type": "stream", "text": ["1"]}]}
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": [text, code] * (count // 2)}).encode()


@sized(100, "tex")
def latex_sections(count: int) -> bytes:
    body = repeated(f"\\section{{Section {{n}}}}\n{SENTENCE}$x^{{{{n}}}}$\\footnote{{Note}}\n\n", count)
    return f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}".encode()


@sized(200, "adoc")
def asciidoc_sections(count: int) -> bytes:
    return repeated(f"== Section {{n}}\n\n{SENTENCE}\n\n* One\n* Two\n\n", count).encode()


@sized(300, "vtt")
def transcript_cues(count: int) -> bytes:
    return ("WEBVTT\n\n" + repeated(f"{{n}}:00:00.000 --> {{n}}:00:05.000\n<v Ada>{SENTENCE}\n\n", count)).encode()


@sized(100, "ics")
def calendar_events(count: int) -> bytes:
    event = "BEGIN:VEVENT\r\nUID:{n}\r\nDTSTART:20210304T090000Z\r\nSUMMARY:Meeting {n}\r\nEND:VEVENT\r\n"
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{repeated(event, count)}END:VCALENDAR\r\n".encode()


@sized(100, "eml")
def mail_attachments(count: int) -> bytes:
    message = _mail(0)
    for number in range(count):
        message.add_attachment(SENTENCE, filename=f"{number}.txt")
    return bytes(message)


@sized(100, "mbox")
def mailbox_messages(count: int) -> bytes:
    return b"".join(b"From ada Thu Mar  4 09:30:00 2021\n%b\n" % bytes(_mail(number)) for number in range(count))


@sized(500, "zip")
def archive_members(count: int) -> bytes:
    """Every other one is left out, with a warning."""
    return packed({f"folder {n % 20}/{n}.{'txt' if n % 2 else 'log'}": SENTENCE for n in range(count)})
