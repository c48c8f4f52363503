"""The hyperlinks, fields and ruby text of a Word document."""

import re
from dataclasses import dataclass, field

from lxml import etree

from docsaga.participants.convert.model import Link, checkbox
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.numerals import NUMBER_FIELD
from docsaga.participants.convert.office.markup import FALSE, Element, R, W, attribute, first, replace, text_of
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.runs import new_run, new_text, text_in

HYPERLINK_FIELD = re.compile(r'\s*HYPERLINK\s+"?([^"\\\s][^"]*?)(?:"|\s*$)(?:.*\\l\s+"([^"]*)")?')


@dataclass
class OpenField:
    instruction: str = ""
    result: list[Element] = field(default_factory=list)


def mark_hyperlinks(context: PackageContext, story: Element, part: str) -> None:
    for link in list(story.iter(f"{W}hyperlink")):
        if address := context.address(part, link.get(f"{R}id")):
            _mark(context, list(link.iter(f"{W}t")), address, link.get(f"{W}anchor"))
    for simple in story.iter(f"{W}fldSimple"):
        if match := HYPERLINK_FIELD.match(simple.get(f"{W}instr", "")):
            _mark(context, list(simple.iter(f"{W}t")), match[1], match[2])
    etree.strip_tags(story, f"{W}hyperlink", f"{W}fldSimple")

    # The older form of a field is a series of runs between a begin mark and an end mark.
    fields: list[OpenField] = []
    for piece in list(story.iter(f"{W}fldChar", f"{W}instrText", f"{W}t")):
        mark = piece.get(f"{W}fldCharType")
        if mark == "begin":
            fields.append(OpenField())
        elif fields and piece.tag == f"{W}instrText":
            fields[-1].instruction += piece.text or ""
        elif fields and piece.tag == f"{W}t":
            fields[-1].result.append(piece)
        elif fields and mark == "end":
            closed = fields.pop()
            if match := HYPERLINK_FIELD.match(closed.instruction):
                _mark(context, closed.result, match[1], match[2])


def remove_nested_results(story: Element) -> None:
    """A field inside another's instruction, such as the value that an IF tests, has a result that is never shown."""
    instructions: list[list[Element] | None] = []
    for piece in list(story.iter(f"{W}fldChar", f"{W}t")) if first(story, f"{W}fldChar") is not None else []:
        mark = piece.get(f"{W}fldCharType")
        if mark == "begin":
            instructions.append([])
        elif instructions and mark == "separate":
            for text in instructions[-1] or []:
                replace(text)
            instructions[-1] = None
        elif instructions and mark == "end":
            instructions.pop()
        elif (unfinished := next((texts for texts in reversed(instructions) if texts is not None), None)) is not None:
            unfinished.append(piece)


def _mark(context: PackageContext, texts: list[Element], address: str, anchor: str | None) -> None:
    if label := "".join(text.text or "" for text in texts):
        for text in texts:
            text.text = ""
        link = Link(context.placeholders.expand(label), f"{address}#{anchor}" if anchor else address)
        texts[0].text = context.placeholders.put(link)


def show_form_fields(story: Element) -> None:
    """An old-style check box or drop-down list keeps its state in its definition, not in the text."""
    for definition in list(story.iter(f"{W}ffData")):
        shown = ""
        if (box := definition.find(f"{W}checkBox")) is not None:
            states = [*box.iterfind(f"{W}checked"), *box.iterfind(f"{W}default")]
            shown = checkbox(bool(states) and states[0].get(f"{W}val") not in FALSE).strip()
        elif (choices := definition.find(f"{W}ddList")) is not None:
            chosen = attribute(choices, f"{W}result", f"{W}val") or attribute(choices, f"{W}default", f"{W}val") or "0"
            entries = enumerate(choices.iterfind(f"{W}listEntry"))
            shown = next((entry.get(f"{W}val", "") for index, entry in entries if str(index) == chosen), "")
        if shown:
            next(definition.iterancestors(f"{W}r"), definition).addprevious(new_run(shown))


def warn_of_automatic_numbers(context: PackageContext, story: Element) -> None:
    instructions = [text_of(story, f"{W}instrText"), *(f.get(f"{W}instr", "") for f in story.iter(f"{W}fldSimple"))]
    for _ in NUMBER_FIELD.finditer(" ".join(instructions)):
        context.notices.add(WarningCode.FIELD_WITHOUT_VALUE)


def spell_out_ruby(story: Element) -> None:
    """A reading aid above a word follows it in brackets."""
    for ruby in list(story.iter(f"{W}ruby")):
        base, reading = ("".join(map(text_in, ruby.iterfind(W + name))) for name in ("rubyBase", "rt"))
        replace(ruby, [new_text(f"{base}({reading})")])
