"""The points of a workbook's charts whose cells someone hid.

Excel neither draws nor saves them, but libraries such as XlsxWriter copy the whole range into the chart's cache.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.excel.cells import CellReader
from docsaga.participants.convert.office.markup import FALSE, C, Element, R, attribute, integer
from docsaga.participants.convert.office.package import DamagedPartError
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.references import corners_of

SOURCES = (*(C + role for role in ("cat", "val", "xVal", "yVal", "bubbleSize")), "{*}datalabelsRange")
AREA = re.compile(r"(?:^|[(,])(?:'((?:[^']|'')++)'|([^'!(),]++))!([$\w:]+)")
"""A sheet's name, with or without quotes, and a range on it. A formula may list several."""


class _Area(NamedTuple):
    hidden: Hidden
    top: int
    left: int
    height: int
    width: int


class HiddenPoints:
    def __init__(self, context: PackageContext, reader: CellReader, main: str, sheets: list[Element]) -> None:
        self._context, self._reader = context, reader
        self._sheets = {
            sheet.get("name", "").casefold(): (context.package.target(main, sheet.get(f"{R}id")), index)
            for index, sheet in enumerate(sheets)
        }

    def drop(self, chart: Element) -> None:
        """Removes them from the chart's caches, unless the chart is set to show hidden cells."""
        if attribute(chart, f"{C}chart/{C}plotVisOnly", "val") in FALSE:
            return
        found = [point for source in chart.iter(*SOURCES) for point in self._hidden_points(source)]
        if self._context.omits(bool(found)):
            self._context.notices.add(WarningCode.HIDDEN_CONTENT)
            for point in found:
                _remove(point)

    def _hidden_points(self, source: Element) -> list[Element]:
        count = integer(attribute(source, f".//{C}ptCount", "val"))
        areas = self._areas(source.findtext(".//{*}f", "")) if count else []
        levels = list(source.iter(f"{C}lvl"))[::-1] or [source]  # The outermost is saved last.
        if sum(area.height * area.width for area in areas) != count * len(levels):
            return []  # The hidden points were not saved, so an index does not tell its cell.
        return [
            point
            for depth, level in enumerate(levels)
            for point in level.iter(f"{C}pt")
            if _is_hidden(areas, integer(point.get("idx")), depth, len(levels))
        ]

    def _areas(self, formula: str) -> list[_Area]:
        areas = []
        for quoted, plain, reference in AREA.findall(formula):
            sheet = self._sheets.get((quoted.replace("''", "'") or plain).casefold())
            if sheet and (corners := corners_of(reference)):
                (top, left), (bottom, right) = corners
                with suppress(DamagedPartError):
                    areas.append(_Area(self._reader.hidden_in(*sheet), top, left, bottom - top + 1, right - left + 1))
        return areas


def _is_hidden(areas: list[_Area], index: int, depth: int, level_count: int) -> bool:
    """The points go down a range that has a column for each level of labels, and else across it."""
    for area in areas:
        goes_down = area.width == level_count
        if index < (length := area.height if goes_down else area.width):
            cell = (area.top + index, area.left + depth) if goes_down else (area.top + depth, area.left + index)
            return area.hidden.covers(cell, cell)
        index -= length
    return False


def _remove(point: Element) -> None:
    parent = point.getparent()
    assert parent is not None
    if parent.tag == f"{C}lvl":  # Without it, the label before it would be taken to go on.
        del point[:]
    else:
        parent.remove(point)
