"""The hyperlinks, fields and ruby text of a Word document."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby

from lxml import etree

from docsaga.participants.convert.field_codes import form_value, shown_by, with_reading
from docsaga.participants.convert.model import Link
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import FALSE, Element, R, W, attribute, integer, replace
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.runs import PIECES, Run, new_run, new_text, run_of, text_in
from docsaga.participants.convert.office.word.story import Story
from docsaga.participants.convert.office.word.styles import Styles, hides_text

SIMPLE_FIELD = f"{W}fldSimple"
SHARED_WITH_RESULT = {W + name for name in ("vanish", "rStyle", "strike", "dstrike", "vertAlign")}
HYPERLINK_FIELD = re.compile(r'\s*HYPERLINK\s+"?([^"\\\s][^"]*?)(?:"|\s*$)(?:.*\\l\s+"([^"]*)")?')


@dataclass
class Field:
    end: Element
    instruction: str = ""
    visible_instruction: str = ""
    result: list[Element] = field(default_factory=list)
    """Its texts, tabs and line breaks."""


def fill_in_results(context: PackageContext, story: Story) -> None:
    """Fills in, or warns of, the results that Word did not save. Each is hidden, struck or raised as its field is."""
    for each in _fields(story):
        if not any(piece.text for piece in each.result) and (shown := shown_by(each.instruction, context.notices)):
            if each.end.tag != SIMPLE_FIELD and each.visible_instruction != each.instruction:
                context.notices.add(WarningCode.HIDDEN_CONTENT)
                shown = shown_by(each.visible_instruction, context.notices)
            _insert_before(each.end, shown)
    for definition in list(story.iter(f"{W}ffData")):
        _insert_before(definition, _form_value(definition))


def _form_value(definition: Element) -> str:
    """An old-style check box or drop-down list keeps its state in its definition, not in the text."""
    if (box := definition.find(f"{W}checkBox")) is not None:
        states = [*box.iterfind(f"{W}checked"), *box.iterfind(f"{W}default")]
        return form_value(bool(states) and states[0].get(f"{W}val") not in FALSE)
    chosen = (attribute(definition, f"{W}ddList/{W}{name}", f"{W}val") for name in ("result", "default"))
    entries = [entry.get(f"{W}val", "") for entry in definition.iterfind(f"{W}ddList/{W}listEntry")]
    return form_value(integer(next(filter(None, chosen), "")), entries)


def _insert_before(mark: Element, text: str) -> None:
    if text:
        owner = mark if mark.tag == SIMPLE_FIELD else next(mark.iterancestors(f"{W}r"), mark)
        owner.addprevious(run := new_run(text))
        run.insert(0, etree.Element(f"{W}rPr"))
        run[0].extend(deepcopy(each) for each in owner.iterfind(f"{W}rPr/*") if each.tag in SHARED_WITH_RESULT)


def mark_links(context: PackageContext, story: Story, part: str, styles: Styles) -> None:
    for link in list(story.iter(f"{W}hyperlink")):
        if address := context.address(part, link.get(f"{R}id")):
            _mark_link(context, styles, list(link.iter(*PIECES)), address, link.get(f"{W}anchor"))
    for each in _fields(story):
        if match := HYPERLINK_FIELD.match(each.instruction):
            _mark_link(context, styles, each.result, match[1], match[2])
    if story.may_have(f"{W}hyperlink", SIMPLE_FIELD):
        etree.strip_tags(story.root, f"{W}hyperlink", SIMPLE_FIELD)


def _fields(story: Story) -> Iterator[Field]:
    for simple in list(story.iter(SIMPLE_FIELD)):
        yield Field(simple, simple.get(f"{W}instr", ""), result=list(simple.iter(*PIECES)))
    # A complex field is a series of runs between a begin mark and an end mark.
    unfinished: list[Field] = []
    for piece in list(story.iter(f"{W}fldChar", f"{W}instrText", *PIECES)) if story.may_have(f"{W}fldChar") else []:
        mark = piece.get(f"{W}fldCharType")
        if mark == "begin":
            unfinished.append(Field(piece))
        elif unfinished and piece.tag == f"{W}instrText":
            unfinished[-1].instruction += piece.text or ""
            unfinished[-1].visible_instruction += "" if hides_text(next(piece.iterancestors())) else piece.text or ""
        elif unfinished and piece.tag in PIECES:
            unfinished[-1].result.append(piece)
        elif unfinished and mark == "end":
            finished = unfinished.pop()
            finished.end = piece
            yield finished
            if unfinished and not HYPERLINK_FIELD.match(finished.instruction):  # Links cannot be nested.
                unfinished[-1].result += finished.result


def remove_nested_results(story: Story) -> None:
    """A field inside another's instruction, such as the value that an IF tests, has a result that is never shown."""
    instructions: list[list[Element] | None] = []
    for piece in list(story.iter(f"{W}fldChar", f"{W}t")) if story.may_have(f"{W}fldChar") else []:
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


def _mark_link(
    context: PackageContext, styles: Styles, pieces: list[Element], address: str, anchor: str | None
) -> None:
    """A link takes the format of its first run. So it is split where a paragraph or struck text starts or ends."""

    def stretch(run: Run) -> tuple[Element | None, bool]:
        return next(run.element.iterancestors(f"{W}p"), None), styles.emphasis(run.element, "").struck

    runs = {piece: run for piece in pieces if (run := run_of(piece))}
    for _, found in groupby(runs, lambda piece: stretch(runs[piece])):
        group = list(found)
        if (label := "".join(runs[piece].text for piece in group)).strip():
            link = Link(context.placeholders.expand(label), f"{address}#{anchor}" if anchor else address)
            group[0].addprevious(new_text(context.placeholders.put(link)))
            for piece in group:
                replace(piece)


def spell_out_ruby(story: Story) -> None:
    for ruby in list(story.iter(f"{W}ruby")):
        base, reading = ("".join(map(text_in, ruby.iterfind(W + name))) for name in ("rubyBase", "rt"))
        replace(ruby, [new_text(with_reading(base, reading))])
