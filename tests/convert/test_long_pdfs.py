"""A long PDF goes through the participant as ranges of pages."""

import json
from io import BytesIO

import msgspec
import pypdfium2
import pytest
from reportlab.platypus import Image, PageBreak, Paragraph, Table

from docsaga.events.commands import Command
from docsaga.events.values import Document, File
from docsaga.participants.convert.commands import ConvertCommands
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.participant import ConvertParticipant
from docsaga.participants.convert.result import PageRange
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import RefusedError
from docsaga.participants.participant import Work
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings
from docsaga.participants.stores.working import WorkingStore
from tests.convert.making import convert, image, pdf, saved, typed
from tests.convert.test_pdf import place
from tests.convert.test_pdf_tables import LOOKS, PLANTS, PROSE, STYLE, document, tables
from tests.convert.test_scans import note, scanned

BASIC = ConvertSettings(pdf_engine="basic")


class Submission:
    def __init__(self, folder, content):
        self.settings = FolderSettings(path=str(folder))
        self.working = WorkingStore(open_store(self.settings, setting="working"))
        self.working.check()
        original = self.working.keep("saga", "first", BytesIO(content), name="long.pdf", content_type="a/b")
        self._document = Document("long.pdf", "default", "first", original)

    def work(self, item=None):
        item = json.loads(json.dumps(item))  # As it comes from the bus.
        return Work(Command("id", "saga", "convert", "do", 1, "key", 60, self._document, item=item))

    def in_ranges(self, performer, ranges):
        answers = [performer.perform(self.work({"part": {"first": a, "last": b}})).output for a, b in ranges]
        return performer.perform(self.work({"join": answers}))

    def read(self, file):
        return self.working.read(msgspec.convert(file, File))


def ranges_of(content, **settings):
    converter = Converter(ConvertSettings(pdf_engine="basic", **settings))
    return converter.convert_or_split(BytesIO(content), "long.pdf", lambda done, total: None)


def scans(count):
    return pdf(*[lambda canvas: place(canvas, image(kind="JPEG"), 0, 0, 595, 842)] * count)


def report():
    """Four pages: a picture that comes back, a table over a page's end, and two losses."""
    red, blue = (Image(BytesIO(image(colour))) for colour in ("red", "blue"))
    title = Paragraph("<font size=18>Planting</font>", STYLE)
    table = Table(PLANTS, style=LOOKS["grid"], repeatRows=1)
    whole = pypdfium2.PdfDocument(
        document(title, red, PageBreak(), table, PageBreak(), blue, Paragraph(PROSE, STYLE), red)
    )
    whole.new_attachment("list.xml").set_data(b"<list/>")
    pypdfium2.raw.FPDFPage_CreateAnnot(whole[3], pypdfium2.raw.FPDF_ANNOT_INK)
    return saved(whole)


def test_any_division_into_ranges_gives_the_same_output_as_one_piece(tmp_path):
    submission = Submission(tmp_path, report())
    commands = ConvertCommands(Converter(BASIC), submission.working)
    whole = commands.perform(submission.work())
    assert [picture["name"] for picture in whole.output["pictures"]] == ["pictures/001.png", "pictures/002.png"]
    assert [warning.code for warning in whole.warnings] == ["embedded_file", "drawing_left_out"]
    assert tables(convert(report())) == [PLANTS]
    for ranges in ([(1, 2), (3, 4)], [(1, 1), (2, 2), (3, 3), (4, 4)]):
        assert submission.in_ranges(commands, ranges) == whole


def test_the_participant_splits_a_scan_converts_each_part_alike_twice_and_joins_them(tmp_path):
    both = pypdfium2.PdfDocument(scanned(note()))
    both.import_pages(pypdfium2.PdfDocument(pdf(typed("A typed page."))))
    content, submission = saved(both), Submission(tmp_path, saved(both))
    participant = ConvertParticipant(
        ConvertSettings(timeout_seconds=60, pdf_engine="basic"), submission.working, submission.settings
    )
    try:
        parts = participant.perform(submission.work()).output["parts"]
        first, second, again = (participant.perform(submission.work({"part": parts[at]})) for at in (0, 1, 1))
        joined = participant.perform(submission.work({"join": [first.output, second.output]}))
    finally:
        participant.close()
    assert parts == [{"first": 1, "last": 1, "size": 1}, {"first": 2, "last": 2, "size": 1}]
    assert second == again and "typed" not in json.dumps(second.output)
    whole = convert(content)
    assert (submission.read(joined.output["markdown"]).decode(), joined.output["engine"]) == (
        whole.markdown,
        whole.engine,
    )
    assert [submission.read(picture) for picture in joined.output["pictures"]] == [note()]


def test_a_scan_is_split_into_short_ranges_and_a_text_of_ordinary_length_is_not():
    assert ranges_of(scans(25)) == [(1, 10), (11, 20), (21, 25)]
    assert ranges_of(scans(5), timeout_seconds=120) == [(1, 2), (3, 4), (5, 5)]
    assert ranges_of(pdf(*[typed("Text.")] * 200)).markdown.count("Text.") == 200


def test_the_longest_files_have_at_most_a_thousand_ranges():
    blank = pypdfium2.PdfDocument.new()
    for _ in range(2500):
        blank.new_page(100, 100).close()
    ranges = ranges_of(saved(blank), timeout_seconds=60)
    assert len(ranges) <= 1000
    assert [number for first, last in ranges for number in range(first, last + 1)] == list(range(1, 2501))


def test_a_range_reads_little_of_the_file_and_counts_its_own_pages():
    class CountedFile(BytesIO):
        bytes_read = 0

        def readinto(self, buffer):
            self.bytes_read += len(buffer)
            return super().readinto(buffer)

    def page(number):
        return lambda canvas: (
            typed("Text.")(canvas),
            place(canvas, image((number, 0, 0), "JPEG", (900, 900)), 0, 0, 9, 9),
        )

    source, reports = CountedFile(pdf(*map(page, range(0, 250, 5)))), []
    Converter(BASIC).convert_range(source, "long.pdf", PageRange(30, 31), lambda *report: reports.append(report))
    assert 0 < source.bytes_read < len(source.getvalue()) / 4
    assert reports == [(0, 2), (1, 2), (2, 2)]


def test_the_limit_on_pictures_holds_for_the_whole_file(tmp_path):
    pages = [
        lambda canvas, c=colour: (typed("Text.")(canvas), place(canvas, image(c), 72, 500))
        for colour in ("red", "blue")
    ]
    submission = Submission(tmp_path, pdf(*pages))
    commands = ConvertCommands(Converter(ConvertSettings(pdf_engine="basic", max_pictures=1)), submission.working)
    with pytest.raises(RefusedError, match="max_pictures"):
        submission.in_ranges(commands, [(1, 1), (2, 2)])
