"""A chart as its titles and a table of the data that is saved with it."""

from collections.abc import Iterator

from docsaga.participants.convert.docling.postponed_imports import postponed_imports
from docsaga.participants.convert.model import Block, Paragraph, Table
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.office.markup import CX, TRUE, A, C, Element, attribute, integer, text_of
from docsaga.participants.convert.sheets.number_formats import displayed_number


def chart_blocks(chart: Element, notices: Notices) -> Iterator[Block]:
    if chart.tag == f"{CX}chartSpace":  # Waterfalls, treemaps and the other kinds that came with Office 2016.
        with postponed_imports():
            from docling.backend.utils.chartex import read_chartex

        content = read_chartex(chart)
        titles = [content.title or ""]
        tables = [[[cell.text for cell in row] for row in content.table.grid]] if content.table else []
    else:
        titles = [
            " ".join(text_of(line, f"{A}t", f"{C}v") for line in title.iter(f"{A}p", f"{C}strCache")).strip()
            for title in chart.iter(f"{C}title")
        ]
        tables = _tables(chart)
    notices.add(WarningCode.CHART_AS_TABLE if tables else WarningCode.CHART_WITHOUT_DATA)
    named = " / ".join(filter(None, titles))
    yield Paragraph(f"Chart: {named}" if named else "Chart")
    yield from (Table(list(map(tuple, rows))) for rows in tables)
    yield from map(Paragraph, _typed_labels(chart))


def _typed_labels(chart: Element) -> Iterator[str]:
    """What the author wrote beside a point or a trend line. A label of nothing but fields repeats the data."""
    for label in chart.iter(f"{C}dLbl", f"{C}trendlineLbl"):
        if any(map(str.isalnum, "".join(text_of(run, f"{A}t") for run in label.iter(f"{A}r")))):
            yield " ".join(text_of(line, f"{A}t") for line in label.iter(f"{A}p"))
    yield from (text_of(cells, f"{C}v") for cells in chart.iterfind(f".//{{*}}dlblRangeCache/{C}pt"))


def _tables(chart: Element) -> list[list[list[str]]]:
    """Series share a table if they share their categories. Those of a scatter chart often do not."""
    from_1904 = attribute(chart, f"{C}date1904", "val") in TRUE
    groups: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in chart.iter(f"{C}ser"):
        name = "".join(text_of(label, f"{C}v") for label in series.iterfind(f"{C}tx"))
        categories = _points(series, from_1904, "cat", "xVal")
        columns = [(name, _points(series, from_1904, "val", "yVal"))]
        columns.append((f"{name} (size)", _points(series, from_1904, "bubbleSize")))
        groups.setdefault(tuple(categories.items()), []).extend(column for column in columns if column[1])
    tables = []
    for labelled_points, columns in groups.items():
        if columns:
            labels = dict(labelled_points)
            indexes = sorted({index for _, values in columns for index in values} | labels.keys())
            rows = [[labels.get(index, ""), *(values.get(index, "") for _, values in columns)] for index in indexes]
            tables.append([["", *(name for name, _ in columns)], *filter(any, rows)])
    return tables


def _points(series: Element, from_1904: bool, *roles: str) -> dict[int, str]:
    """Categories on several levels, such as quarter and year, are joined with the outermost first."""
    points: dict[int, str] = {}
    for source in series.iterchildren(*(C + role for role in roles)):
        numeric = source.find(f"{C}numRef") is not None or source.find(f"{C}numLit") is not None
        number_format = source.findtext(f".//{C}formatCode") or "General"
        for level in list(source.iter(f"{C}lvl")) or [source]:
            values = {integer(point.get("idx")): point.findtext(f"{C}v", "") for point in level.iter(f"{C}pt")}
            value = ""
            for index in sorted(points.keys() | values.keys()):
                value = values.get(index, value)  # An outer label is saved only with the first point under it.
                shown = displayed_number(value, number_format, from_1904) if numeric else value
                points[index] = f"{shown} {points.get(index, '')}".strip()
    return points
