"""A Word document with every feature that the manual promises for one."""

from io import BytesIO

from benchmarks.fidelity.features import Expected, Generated, Words, add_features, merged_cells
from benchmarks.fidelity.texts import blocks, drawings, lines
from benchmarks.fidelity.texts.document import Text

FEATURES = (
    *(blocks.headings, blocks.outline_level, blocks.numbered_heading, blocks.paragraphs, blocks.line_break),
    *(blocks.drop_cap, blocks.code_style, blocks.monospaced_code, lines.bold, lines.italic, lines.underlined),
    *(lines.struck, lines.struck_twice, lines.superscript, lines.subscript, lines.raised_by_a_distance, lines.ruby),
    *(lines.equation, lines.symbol_font, lines.wingdings, lines.symbol_field, lines.other_scripts),
    *(lines.markup_lookalikes, lines.link, lines.internal_link, blocks.bullets, blocks.numbered_list),
    *(blocks.list_that_restarts, blocks.lettered_list, blocks.legal_numbers, blocks.plain_table, merged_cells),
    *(blocks.nested_table, blocks.hidden_row, lines.hidden_text, lines.tracked_changes, drawings.inline_picture),
    *(drawings.alt_text, drawings.floating_picture, drawings.cropped_picture, drawings.text_box, drawings.word_art),
    *(drawings.chart, drawings.smart_art, blocks.inserted_file, lines.footnote, lines.endnote, lines.comment),
    *(blocks.page_header_and_footer, lines.check_boxes, lines.drop_down_list, lines.text_field, lines.content_control),
    lines.macro_button,
)
NOT_TOGETHER = (
    (lines.equation, drawings.chart),
    (blocks.drop_cap, lines.tracked_changes),
    (blocks.page_header_and_footer, blocks.inserted_file),
)
"""They take turns. LibreOffice 7.4 saves an equation in place of a chart, forgets the changes after a drop cap, and
loses the page header of HTML to an inserted file."""


def generate(seed: int) -> Generated:
    text, words = Text(), Words(seed)
    text.add(title := words.phrase(), style="Title")

    def start(label: str) -> None:
        text.add(f"{label} {words.sentence(4).lower()}", properties='<w:keepNext/><w:spacing w:before="360"/>')

    chosen = (each for each in FEATURES if each not in [pair[seed % 2] for pair in NOT_TOGETHER])
    features, labels = add_features(text, chosen, words, start)
    text.add(words.sentence())
    text.document.save(saved := BytesIO())
    return Generated(
        saved.getvalue(), {"title": Expected([f"(?m)^# {title}$"]), **features}, {"title": title, **labels}
    )
