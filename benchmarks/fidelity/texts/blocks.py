"""The features that are whole blocks: headings, paragraphs, lists, tables, code and page headers."""

import re
from collections.abc import Callable
from io import BytesIO

import docx
from docx.enum.style import WD_STYLE_TYPE

from benchmarks.fidelity.features import (
    Expected,
    Words,
    exactly,
    table,
)
from benchmarks.fidelity.texts.document import PART_TYPE, Text, elements, run


def headings(text: Text, words: Words) -> Expected:
    titles = [words.phrase() for _ in range(3)]
    for level, title in enumerate(titles, 1):
        text.add(title, style=f"Heading {level}")
        text.add(words.sentence(20))
    return Expected([r"(?m)^(#+) {}\n\n.*\n\n\1# {}\n\n.*\n\n\1## {}$".format(*titles)])


def outline_level(text: Text, words: Words) -> Expected:
    text.add(run(title := words.phrase(), '<w:b/><w:sz w:val="28"/>'), properties='<w:outlineLvl w:val="0"/>')
    text.add(words.sentence(20))
    return exactly(f"# {title}\n")


def numbered_heading(text: Text, words: Words) -> Expected:
    text.add(title := words.phrase(), properties=text.new_list(("upperRoman", "%1."))(0), style="Heading 1")
    text.add(words.sentence(20))
    return exactly(f"# I. {title}\n")


def paragraphs(text: Text, words: Words) -> Expected:
    first, second = words.sentence(45), words.sentence(45)
    text.add(first)
    text.add(second)
    return exactly(f"\n{first}\n\n{second}\n")


def line_break(text: Text, words: Words) -> Expected:
    text.add(first := words.phrase(), "<w:r><w:br/></w:r>", second := words.phrase())
    return exactly(f"{first} \n{second}")


def drop_cap(text: Text, words: Words) -> Expected:
    sentence = words.sentence(50)
    frame = '<w:framePr w:dropCap="drop" w:lines="3" w:wrap="around" w:vAnchor="text" w:hAnchor="text"/>'
    text.add(run(sentence[0], '<w:position w:val="-11"/><w:sz w:val="110"/>'), properties=frame)
    text.add(sentence[1:])
    return exactly(f"\n{sentence}\n")


def bullets(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("bullet", "•"), ("bullet", "◦")), [words.phrase() for _ in range(4)]
    for level, each in zip((0, 1, 1, 0), items, strict=True):
        text.add(each, properties=item(level))
    return exactly("- {}\n  - {}\n  - {}\n- {}\n".format(*items))


def numbered_list(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("decimal", "%1.")), [words.phrase() for _ in range(3)]
    for each in items[:2]:
        text.add(each, properties=item(0))
    text.add(between := words.sentence())
    text.add(items[2], properties=item(0))
    return exactly("1. {}\n2. {}\n\n{between}\n\n3. {}\n".format(*items, between=between))


def list_that_restarts(text: Text, words: Words) -> Expected:
    items = [words.phrase() for _ in range(4)]
    for pair in (items[:2], items[2:]):
        item = text.new_list(("decimal", "%1."))
        for each in pair:
            text.add(each, properties=item(0))
    return exactly("1. {}\n2. {}\n\n<!-- -->\n\n1. {}\n2. {}\n".format(*items))


def lettered_list(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("lowerLetter", "(%1)")), [words.phrase() for _ in range(2)]
    for each in items:
        text.add(each, properties=item(0))
    return exactly("- (a) {}\n- (b) {}\n".format(*items))


def legal_numbers(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("decimal", "%1."), ("decimal", "%1.%2")), [words.phrase() for _ in range(3)]
    for level, each in zip((0, 1, 1), items, strict=True):
        text.add(each, properties=item(level))
    return exactly("1. {}\n   - 1.1 {}\n   - 1.2 {}\n".format(*items))


def plain_table(text: Text, words: Words) -> Expected:
    rows = words.grid(words.random.randint(3, 5), words.random.randint(2, 4))
    rows[1][1] = ""
    text.table(rows)
    return exactly(table(rows))


def nested_table(text: Text, words: Words) -> Expected:
    rows, inner = words.grid(2, 2), words.grid(2, 2)
    nested = text.table(rows).cell(1, 0).add_table(2, 2)
    for top, left in ((0, 0), (0, 1), (1, 0), (1, 1)):
        nested.cell(top, left).text = inner[top][left]
    rows[1][0] = " <br>".join([rows[1][0], *map("; ".join, inner)])
    return exactly(table(rows))


def hidden_row(text: Text, words: Words) -> Expected:
    rows = words.grid(4, 2)
    hidden = text.table(rows).rows[2]
    hidden._tr.get_or_add_trPr().extend(elements('<w:trHeight w:val="1" w:hRule="exact"/><w:hidden/>'))
    return exactly(table([*rows[:2], rows[3]]), never=rows[2])


def code_style(text: Text, words: Words) -> Expected:
    style = text.document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH)
    style.font.name, style.paragraph_format.space_after = "Courier New", 0
    return _code(words, lambda line: text.add(line, style="Source Code"))


def monospaced_code(text: Text, words: Words) -> Expected:
    font = '<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>'
    return _code(words, lambda line: text.add(run(line, font), properties='<w:spacing w:after="0"/>'))


def _code(words: Words, add: Callable[[str], object]) -> Expected:
    lines = [f"def {words.one()}(x):", f"    return {words.one()}[x] * 2"]
    for line in lines:
        add(line)
    return Expected([r"```\w*\n{}\n{}\n```".format(*map(re.escape, lines))])


def page_header_and_footer(text: Text, words: Words) -> Expected:
    section, (header, footer) = text.document.sections[0], (words.phrase(), words.phrase())
    section.header.paragraphs[0].text, section.footer.paragraphs[0].text = header, footer
    return Expected([rf"(?s)\A(?!.*{each}.*{each}).*{each}" for each in (header, footer)])


def inserted_file(text: Text, words: Words) -> Expected:
    inner = docx.Document()
    inner.add_paragraph(sentence := words.sentence())
    inner.save(saved := BytesIO())
    identifier = text.part(
        "inserted.docx", "aFChunk", PART_TYPE.format("wordprocessingml.document.main"), saved.getvalue()
    )
    text.add()._p.addprevious(*elements(f'<w:altChunk r:id="{identifier}"/>'))
    return exactly(f"\n{sentence}\n")
