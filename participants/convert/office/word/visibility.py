"""Leaves what a reader of the finished document would see: changes accepted, words whole, and what is hidden gone."""

from itertools import islice

from lxml import etree

from docsaga.participants.convert.fonts import MAX_TINY_POINTS
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, M, W, attribute, first, points_of, replace
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.runs import text_in
from docsaga.participants.convert.office.word.story import Story
from docsaga.participants.convert.office.word.styles import Styles, hides_text
from docsaga.participants.convert.office.word.tables import VERTICAL_MERGE, cells_of
from docsaga.participants.convert.structure import TWIPS_PER_POINT, is_shut

FORMER_PROPERTIES = [f"{W}{name}Change" for name in ("rPr", "pPr", "sectPr", "tblPr", "tblGrid", "trPr", "tcPr")]
CHANGES = [W + name for name in ("ins", "del", "cellDel", "moveFrom", "moveTo")]
ROW_HEIGHT = f"{W}trHeight"
TINY_SIZES = [
    etree.XPath(f"descendant::w:{size}[@w:val <= {2 * MAX_TINY_POINTS}]", namespaces={"w": W[1:-1]})
    for size in ("sz", "szCs")
]
NOT_TEXT = [W + name for name in ("drawing", "pict", "object", "footnoteReference", "endnoteReference")]


def accept_tracked_changes(story: Story) -> None:
    if not story.may_have(*FORMER_PROPERTIES, *CHANGES):
        return
    etree.strip_elements(story.root, *FORMER_PROPERTIES)
    for deletion in [*story.root.iterfind(f".//{W}trPr/{W}del"), *story.root.iterfind(f".//{W}tcPr/{W}cellDel")]:
        replace(next(deletion.iterancestors(f"{W}tr", f"{W}tc"), deletion))
    marks = [mark for name in ("del", "moveFrom") for mark in story.root.iterfind(f".//{W}p/{W}pPr/{W}rPr/{W}{name}")]
    unended = {next(mark.iterancestors(f"{W}p")) for mark in marks}
    etree.strip_elements(story.root, f"{W}del", f"{W}moveFrom")
    etree.strip_tags(story.root, f"{W}ins", f"{W}moveTo")
    if unended:
        _join_paragraphs(story, unended)


def join_drop_caps(story: Story) -> None:
    """Word keeps a drop cap in a paragraph of its own, before the rest of its word, and lowers it into its place."""
    frames = (frame for frame in story.iter(f"{W}framePr") if frame.get(f"{W}dropCap") in ("drop", "margin"))
    if caps := {paragraph for frame in frames for paragraph in islice(frame.iterancestors(f"{W}p"), 1)}:
        for cap in caps:
            etree.strip_elements(cap, f"{W}position")
        _join_paragraphs(story, caps)


def _join_paragraphs(story: Story, unended: set[Element]) -> None:
    """A paragraph whose end mark was deleted runs on into the next, and takes that one's style."""
    carried: dict[Element, list[Element]] = {}
    for paragraph in list(story.iter(f"{W}p")):
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl"), None)
        start = int(paragraph.find(f"{W}pPr") is not None)
        earlier = carried.pop(paragraph, [])
        if paragraph in unended and following is not None and following.tag == f"{W}p":
            earlier += paragraph[start:]
            carried[following] = earlier
            replace(paragraph)
        elif earlier:
            paragraph[start:start] = earlier


def remove_hidden_rows(context: PackageContext, story: Story) -> None:
    """Those that were dragged shut, or have nothing but hidden paragraphs.

    A row's `hidden` hides only its end mark. Word shows a row if any part of it shows (ISO/IEC 29500-1, 17.4.20).
    """
    found = story.iter(ROW_HEIGHT, f"{W}vanish")
    settings = (setting for setting in found if setting.tag != ROW_HEIGHT or _is_shut(setting))
    rows = dict.fromkeys(row for setting in settings for row in islice(setting.iterancestors(f"{W}tr"), 1))
    for row in filter(_is_hidden_row, rows):
        if context.omits(is_hidden=True):
            _hand_down_merged_cells(row)
            if text_in(row).strip() or first(row, f"{M}t", *NOT_TEXT) is not None:
                context.notices.add(WarningCode.HIDDEN_CONTENT)
            replace(row)


def _is_shut(height: Element) -> bool:
    return height.get(f"{W}hRule") == "exact" and is_shut(
        points_of(height.get(f"{W}val"), TWIPS_PER_POINT) * TWIPS_PER_POINT
    )


def _is_hidden_row(row: Element) -> bool:
    if any(map(_is_shut, row.iterfind(f"{W}trPr/{ROW_HEIGHT}"))):
        return True
    return (
        all(hides_text(paragraph, f"{W}pPr") for paragraph in row.iter(f"{W}p"))
        and all(map(hides_text, row.iter(f"{W}r", f"{M}r")))
        and first(row, f"{W}vanish") is not None
    )


def _hand_down_merged_cells(row: Element) -> None:
    """A merged cell shows if any of its rows does. So one that starts in this row starts in the next instead."""
    if (below := next(row.itersiblings(f"{W}tr"), None)) is None:
        return
    own = {column: cell for cell, column, _, continued in cells_of(row) if VERTICAL_MERGE not in continued}
    for cell, column, _, continued in list(cells_of(below)):
        if VERTICAL_MERGE in continued and column in own:
            replace(cell, [own[column]])


def remove_tiny_text(context: PackageContext, story: Story, styles: Styles) -> None:
    sizes = (size for search in TINY_SIZES for size in search(story.root))
    owners = (paragraph for size in sizes for paragraph in islice(size.iterancestors(f"{W}p"), 1))
    for paragraph in list(story.iter(f"{W}p") if styles.tiny else dict.fromkeys(owners)):
        style = styles.of(paragraph)
        for run in _own_runs(paragraph):
            texts = [text for text in run.iterchildren(f"{W}t") if (text.text or "").strip()]
            if texts and context.omits(styles.has_tiny_text(run, style)):
                context.notices.add(WarningCode.HIDDEN_CONTENT)
                for text in texts:
                    replace(text)


def _own_runs(paragraph: Element) -> list[Element]:
    """The runs of a text box belong to its own paragraphs."""
    return [run for run in paragraph.iter(f"{W}r", f"{M}r") if next(run.iterancestors(f"{W}p")) is paragraph]


def remove_hidden_text(context: PackageContext, story: Story, hidden_styles: set[str]) -> None:
    uses = story.iter(f"{W}pStyle", f"{W}rStyle") if hidden_styles else ()
    settings = [*story.iter(f"{W}vanish"), *(use for use in uses if use.get(f"{W}val") in hidden_styles)]
    for paragraph in dict.fromkeys(owner for each in settings for owner in islice(each.iterancestors(f"{W}p"), 1)):
        inherited = attribute(paragraph, f"{W}pPr/{W}pStyle", f"{W}val") in hidden_styles
        removed = False
        for run in _own_runs(paragraph):
            hidden = hides_text(run)
            if hidden is None:
                hidden = inherited or attribute(run, f"{W}rPr/{W}rStyle", f"{W}val") in hidden_styles
            # Word hides the marks of comments and fields as a matter of course.
            if hidden and (text_in(run).strip() or first(run, f"{M}t", *NOT_TEXT) is not None):
                replace(run)
                removed = True
        if removed:
            context.notices.add(WarningCode.HIDDEN_CONTENT)
            for equation in list(paragraph.iter(f"{M}oMathPara", f"{M}oMath")):
                if first(equation, f"{M}t") is None:
                    replace(equation)
        mark_hidden = hides_text(paragraph, f"{W}pPr")
        # A paragraph that is hidden with its end mark takes no number.
        if (inherited if mark_hidden is None else mark_hidden) and first(
            paragraph, f"{W}t", f"{M}t", f"{W}sectPr", *NOT_TEXT
        ) is None:
            replace(paragraph)
