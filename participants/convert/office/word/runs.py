"""Runs: the stretches of a Word paragraph that have one format."""

from typing import NamedTuple

from lxml import etree

from docsaga.participants.convert.office.markup import Element, W

TEXT, TAB_STOPS = f"{W}t", f"{W}tabs"
CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}br": "\n", f"{W}cr": "\n"}
PIECES = (TEXT, *CHARACTERS)


class Run(NamedTuple):
    text: str
    element: Element


def runs_in(element: Element) -> list[Run]:
    """A run comes once for each text, tab or line break that it holds."""
    return [run for run in map(run_of, element.iter(*PIECES)) if run]


def run_of(piece: Element) -> Run | None:
    """None for a tab stop, which has the same tag as a tab."""
    run = piece.getparent()
    return None if run is None or run.tag == TAB_STOPS else Run(piece.text or CHARACTERS.get(str(piece.tag), ""), run)


def text_in(element: Element) -> str:
    return "".join([run.text for run in runs_in(element)])


def new_text(text: str) -> Element:
    element = etree.Element(TEXT)
    element.text = text
    return element


def new_run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    run.append(new_text(text))
    return run
