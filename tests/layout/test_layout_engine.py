"""These need the `layout` extra. The last also needs Docling's models, and downloads them if they are not here."""

from functools import partial
from typing import ClassVar

import pytest
from docling.datamodel.base_models import Cluster, LayoutPrediction
from docling.datamodel.pipeline_options import BaseLayoutOptions
from docling.datamodel.settings import settings
from docling.models.base_layout_model import BaseLayoutModel
from docling.models.factories import get_layout_factory
from docling_core.types.doc import BoundingBox, DocItemLabel

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.docling import local
from docsaga.participants.convert.pdf import layout
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import UnhealthyError
from tests.convert.making import EXAMPLES, convert, image, pdf, rendered, stored, texts, typed
from tests.convert.test_pdf import place
from tests.convert.test_scans import LINES, note, scanned

REGIONS = [
    (DocItemLabel.SECTION_HEADER, 85, 105),
    (DocItemLabel.TEXT, 125, 145),
    (DocItemLabel.PICTURE, 150, 300),
    (DocItemLabel.LIST_ITEM, 325, 345),
    (DocItemLabel.PAGE_FOOTER, 365, 385),
    (DocItemLabel.PICTURE, 500, 600),
]


class StandInOptions(BaseLayoutOptions):
    kind: ClassVar[str] = "stand-in"


class StandInModel(BaseLayoutModel):
    """Sees the same regions on every page."""

    def __init__(self, **options):
        pass

    @classmethod
    def get_options_type(cls):
        return StandInOptions

    def predict_layout(self, conv_res, pages):
        def clusters():
            for number, (label, top, bottom) in enumerate(REGIONS):
                yield Cluster(id=number, label=label, bbox=BoundingBox(l=70, t=top, r=270, b=bottom), confidence=1)

        return [LayoutPrediction(clusters=list(clusters())) for _ in pages]


get_layout_factory(allow_external_plugins=False).register(StandInModel, "stand-in", __name__)


@pytest.fixture
def stand_in(monkeypatch):
    changes = {"layout_options": StandInOptions(), "do_table_structure": False}
    options = layout.pipeline_options().model_copy(update=changes)
    monkeypatch.setattr(layout, "pipeline_options", lambda: options)


def test_the_regions_that_the_model_sees_become_markdown_with_the_original_pictures(stand_in):
    def draw(canvas):
        typed("Findings", "A <b> line.")(canvas)
        place(canvas, image(kind="JPEG"), 70, 500, 200, 150)
        typed("One item.", "The footer.", top=460)(canvas)
        canvas.circle(170, 250, 40, fill=1)

    conversion = convert(pdf(draw, draw, pagesize=(600, 800)), pdf_engine="auto")
    page = "## Findings\n\nA \\<b> line.\n\n![](pictures/001.jpg)\n\n- One item.\n\n"
    assert conversion.markdown.count(page) == 2
    assert conversion.markdown.count("The footer.") == conversion.markdown.count("pictures/002.png") == 2
    assert stored(conversion)[0] == image(kind="JPEG")
    assert (conversion.engine, conversion.warnings) == (layout.LayoutEngine.name, [])


def test_pages_beyond_the_first_range_keep_their_order(stand_in):
    content = pdf(*(typed(f"Part {number}") for number in range(23)), pagesize=(600, 800))
    assert texts(convert(content, pdf_engine="layout").markdown, "h2") == [f"Part {number}" for number in range(23)]


def test_a_page_on_which_a_model_fails_keeps_its_text_and_is_named_in_a_warning(stand_in, monkeypatch):
    predict = StandInModel.predict_layout

    def failing(self, conv_res, pages):
        if any(page.page_no == 2 for page in pages):
            raise RuntimeError("out of memory")
        return predict(self, conv_res, pages)

    monkeypatch.setattr(StandInModel, "predict_layout", failing)
    monkeypatch.setattr(layout.pipeline_options(), "layout_batch_size", 1)
    content = pdf(*(typed(f"Part {number}") for number in (1, 2, 3)), pagesize=(600, 800))
    conversion = convert(content, pdf_engine="layout")
    assert list(filter(None, texts(conversion.markdown, "h2", "p"))) == ["Part 1", "Part 2", "Part 3"]
    assert [(w.code, "(page 2)" in w.message) for w in conversion.warnings] == [("layout_incomplete", True)]


def test_a_range_on_which_a_model_fails_throughout_is_read_by_the_basic_engine(stand_in, monkeypatch):
    def failing(self, conv_res, pages):
        raise RuntimeError("out of memory")

    monkeypatch.setattr(StandInModel, "predict_layout", failing)
    content = pdf(typed("Apples are red."), typed("Pears are green."), pagesize=(600, 800))
    conversion = convert(content, pdf_engine="layout")
    assert conversion.markdown == convert(content).markdown
    assert [(w.code, "(page 1, page 2)" in w.message) for w in conversion.warnings] == [("layout_incomplete", True)]


def test_the_reader_docling_uses_the_models_for_a_pdf(monkeypatch):
    changes = {"layout_options": StandInOptions(), "do_table_structure": False, "do_ocr": False}
    monkeypatch.setattr(local, "PdfPipelineOptions", partial(local.PdfPipelineOptions, **changes))

    def draw(canvas):
        typed("Findings", "A line.")(canvas)
        place(canvas, image(), 70, 500, 200, 150)

    conversion = convert(pdf(draw, pagesize=(600, 800)), pdf_engine="auto", readers={"pdf": "docling"})
    assert conversion.markdown.startswith("<!-- page 1 -->\n\n## Findings\n\nA line.\n\n![](pictures/001.png)")
    assert conversion.engine == layout.LayoutEngine.name


def test_hidden_text_does_not_reach_the_output_through_the_layout_engine(stand_in):
    def redacted(canvas):
        typed("Part 2", "Secret")(canvas)
        canvas.rect(70, 655, 80, 18, fill=1)

    content = pdf(typed("Part 1"), redacted, typed("Part 3"), pagesize=(600, 800))
    conversion = convert(content, pdf_engine="layout")
    assert list(filter(None, texts(conversion.markdown, "h2", "p"))) == ["Part 1", "Part 2", "Part 3"]
    assert [(w.code, "(page 2)" in w.message) for w in conversion.warnings] == [("hidden_content", True)]
    assert "Secret" in convert(content, pdf_engine="layout", hidden="include").markdown


def test_a_scan_is_read_as_with_the_basic_engine(stand_in):
    conversion = convert(scanned(note()), pdf_engine="layout")
    assert conversion.markdown == f"<!-- page 1 -->\n\n![](pictures/001.jpg)\n\n{' '.join(LINES)}\n"


def test_missing_models_stop_the_converter_at_its_start(monkeypatch, tmp_path):
    monkeypatch.setattr(settings, "artifacts_path", tmp_path)
    with pytest.raises(UnhealthyError, match=r'convert\.pdf_engine = "basic"'):
        Converter(ConvertSettings())


def test_the_real_models_find_the_headings_table_and_picture_of_the_sample():
    conversion = convert((EXAMPLES / "paper.pdf").read_bytes(), pdf_engine="layout")
    assert {"Summary", "Method", "Results"} <= set(texts(conversion.markdown, "h1", "h2", "h3"))
    assert texts(conversion.markdown, "th") == ["Interval", "Washes", "Output (kWh)", "Loss"]
    assert [picture.get("src") for picture in rendered(conversion.markdown).iter("img")] == ["pictures/001.jpg"]
