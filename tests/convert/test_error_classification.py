import errno
import struct
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from docsaga.events.commands import Command
from docsaga.events.values import Document
from docsaga.participants.convert import formats, participant
from docsaga.participants.convert.error_classification import ConverterError
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import TransientError
from docsaga.participants.participant import Work
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings
from docsaga.participants.stores.working import WorkingStore
from tests.convert.making import FILES, convert, image, pack, paragraph, refusal, unpack, with_picture, word

SECRET = "words of the document"


class CountedFile(BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        content = super().read(size)
        self.bytes_read += len(content)
        return content


def break_pictures(monkeypatch, error):
    def keep(*_):
        raise error

    monkeypatch.setattr(Pictures, "keep", keep)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, SECRET), KeyError(SECRET), ValueError(SECRET)], ids=type)
def test_an_unexpected_exception_is_not_blamed_on_the_file(monkeypatch, error):
    break_pictures(monkeypatch, error)
    with pytest.raises(ConverterError, match=rf"{type(error).__name__} at test_error_classification\.py") as raised:
        convert(with_picture(image()))
    assert SECRET not in str(raised.value)


def test_a_converter_error_can_be_retried_and_leaves_its_traceback_with_the_document(monkeypatch, tmp_path):
    break_pictures(monkeypatch, KeyError(SECRET))
    store = FolderSettings(path=str(tmp_path))
    working = WorkingStore(open_store(store, setting="working"))
    working.check()
    original = working.keep("saga", "first", BytesIO(with_picture(image())), name="a.docx", content_type="a/b")
    command = Command("id", "saga", "convert", "do", 1, "key", 60, Document("a.docx", "default", "first", original))
    with pytest.raises(TransientError) as raised:
        participant._build(ConvertSettings(pdf_engine="basic"), store)(Work(command))
    kept = Path(raised.value.message.rpartition(" is in ")[2])
    assert (raised.value.code, kept.parent) == ("internal", tmp_path / "saga" / "first")
    assert SECRET in kept.read_text() and SECRET not in raised.value.message


def test_a_disk_that_fails_is_not_taken_for_a_damaged_file():
    class FailingFile(BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="Input/output"):
        formats.identify(FailingFile(word(paragraph("Text"))))


@pytest.mark.parametrize("start", ["wordprocessingml.", "ms-excel.", "presentationml.", "ms-visio."])
def test_content_types_that_repeat_the_start_of_a_type_are_told_from_a_document(start):
    # A quadratic search of this would outlast the suite's time limit.
    content = pack({"[Content_Types].xml": start * 150_000})
    assert formats.content_type(BytesIO(content)) == "application/zip"
    assert "ZIP archive" in refusal(content, name="report.docx").message


def test_intake_does_not_read_a_long_directory_and_the_converter_does():
    parts = unpack(word(paragraph("Text"))) | {f"{'folder/' * 40}{number}": b"" for number in range(2000)}
    source = CountedFile(pack(parts))
    assert formats.identify(source) == formats.ZIP
    assert source.bytes_read < 100_000
    assert convert(source.getvalue()).markdown == "Text\n"


def test_intake_unpacks_no_method_whose_output_has_no_bound():
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("[Content_Types].xml", unpack(word(""))["[Content_Types].xml"])
    assert formats.identify(stream) == formats.ZIP


def test_a_compound_file_whose_index_never_ends_is_given_up():
    header = bytearray((FILES / "survey.doc").read_bytes()[:512])
    index_sectors = 30_000_000
    struct.pack_into("<I", header, 44, 109 + 127 * index_sectors)
    struct.pack_into("<II", header, 68, 0, index_sectors)
    header[76:] = bytes(436)
    source = CountedFile(bytes(header) + bytes(4096))  # Sector 0 names itself as the next, for ever.
    assert formats.identify(source) == formats.COMPOUND_FILE
    assert source.bytes_read < 200_000
    assert refusal(source.getvalue()).code == "corrupt"
