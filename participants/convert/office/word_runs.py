"""Reads and makes the smallest pieces of a Word document."""

from lxml import etree

from docsaga.participants.convert.office.markup import Element, W

CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}


def text_in(element: Element) -> str:
    return "".join(CHARACTERS.get(str(piece.tag)) or piece.text or "" for piece in element.iter(f"{W}t", *CHARACTERS))


def new_text(text: str) -> Element:
    element = etree.Element(f"{W}t", {"{http://www.w3.org/XML/1998/namespace}space": "preserve"})
    element.text = text
    return element


def new_run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    run.append(new_text(text))
    return run
