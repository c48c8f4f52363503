"""The programs in benchmarks/ that judge conversions notice what is wrong, and accept what is right."""

from pathlib import Path

import pytest

from benchmarks.fidelity import sheets, slides, texts
from benchmarks.fidelity.comparison import differences
from benchmarks.scores import documents, pdfs, tables
from benchmarks.scores.conversions import Outcome
from tests.convert.making import convert

TABLE = "| Tool | Count |\n| --- | --- |\n| Rake | 3 |\n| Hoe | 5 |\n"


@pytest.mark.parametrize("kind", [texts, sheets, slides])
def test_a_generated_document_gives_all_its_features(kind):
    document = kind.generate(seed=2)
    conversion = convert(document.content)
    assert list(differences(document, conversion)) == []
    flattened = conversion._replace(markdown=conversion.markdown.replace("<sup>4</sup>", "4"))
    assert [difference.feature for difference in differences(document, flattened)] == ["superscript"]


def test_hidden_content_that_is_delivered_counts_as_a_leak():
    document = sheets.generate(seed=1)
    found = differences(document, convert(document.content, hidden="include"))
    assert [(difference.feature, difference.is_leak) for difference in found] == [("hidden row and column", True)]


def test_a_table_is_scored_by_the_neighbours_of_its_cells():
    readings = [[[["Tool", "Count"], ["Rake", "3"], ["Hoe", "5"]]]]
    assert tables.score(readings, TABLE) == (1, 1, 1)
    assert tables.score(readings, TABLE.removesuffix("| Hoe | 5 |\n")) == (1, 4 / 7, 8 / 11)


def test_a_pdf_is_scored_by_the_kinds_and_the_order_of_its_blocks():
    first, second = ("Rakes are kept in the shed. " * 4, "Hoes hang on the long north wall. " * 4)
    entry = pdfs.Entry([("H1", "Tools"), ("P", first), ("P", second)])

    def misses(markdown):
        return [check.category for check in pdfs.checks(entry, markdown) if check.score < 1]

    assert misses(f"# Tools\n\n{first}\n\n{second}") == []
    assert misses(f"Tools\n\n{first}\n{second}") == ["headings", "paragraphs", "paragraphs"]


def test_a_document_is_held_against_its_case(tmp_path):
    (page := tmp_path / "a.md").write_text(f"2\\*3 ![](gone.png)\n\n{TABLE}")
    case = documents.Case("a.docx", must=["2*3", "Spade"], never=["Hoe"], order=["Tool", "Rake"], warns=True)
    assert list(documents.faults(case, Outcome("completed", markdown=page), Path())) == [
        "lacks 'Spade'",
        "shows 'Hoe'",
        "dead or absolute link 'gone.png'",
        "something was left out with no warning",
    ]
