"""Text that Docling drops from JATS, LaTeX, AsciiDoc or a calendar causes a warning, and markup causes none."""

import pytest

from tests.convert.making import codes, convert
from tests.convert.test_docling_reader import CALENDAR, JATS, LATEX


def article(markup):
    return "a.xml", JATS.format("", f"</p>{markup}<p>End")


def paper(markup):
    return "a.tex", LATEX.replace("Nine", f"{markup}\nNine")


def event(lines):
    return "a.ics", CALENDAR.replace("END:VEVENT", f"{lines}\r\nEND:VEVENT")


LOST = {
    "a term": article("<def-list><def-item><term>Eft</term><def><p>A young newt</p></def></def-item></def-list>"),
    "a verse": article("<verse-group><verse-line>Eft of the mere</verse-line></verse-group>"),
    "a theorem's name": paper(r"\begin{theorem}[Eft conjecture] All is wet.\end{theorem}"),
    "a description in HTML": event("X-ALT-DESC;FMTTYPE=text/html:<p>Bring an\r\n  Eft</p>"),
    "an attribute": ("a.adoc", "= Pond\n:animal: Eft\n\nWe saw an {animal}.\n"),
    "an attribution": ("a.adoc", "= Pond\n\n[quote, Ada Eft]\n____\nAll is wet.\n____\n"),
}
WHOLE = {
    "JATS": article("<p>H<sub>2</sub>O is <italic>wet</italic>.<fn><p>Mostly so</p></fn></p>"),
    "LaTeX": paper(
        r"""See \cite[p.~2]{ada-eft,bo-mere} and \ref{tab:wet-days}, for 5\% of Andr\'e M\"uller. \label{sec:big-pond}
\setlength{\parskip}{1em plus 2pt} % some remark
\begin{table}[htbp]\begin{tabular}{ll|rr} Site & Eggs \end{tabular}\end{table}
\begin{equation} ab + cd \end{equation}"""
    ),
    "calendar": event("DESCRIPTION:Boots\\nNets\r\nBEGIN:VALARM\r\nACTION:DISPLAY\r\nDESCRIPTION:Due\r\nEND:VALARM"),
    "AsciiDoc": (
        "a.adoc",
        "= Pond\n:toc: left\n\n[[top]]\n[source,python]\n----\ncount()\n----\n\n////\nDraft\n////\n",
    ),
}


@pytest.mark.parametrize("case", LOST)
def test_lost_text_causes_a_warning(case):
    name, text = LOST[case]
    conversion = convert(text.encode(), name=name)
    assert ("Eft" in conversion.markdown, codes(conversion)) == (False, ["docling_left_out"])


@pytest.mark.parametrize("case", WHOLE)
def test_markup_is_not_taken_for_lost_text(case):
    name, text = WHOLE[case]
    assert codes(convert(text.encode(), name=name)) == []
