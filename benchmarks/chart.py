"""Draws the rates of the benchmark as bars, a group for each kind of work."""

from collections.abc import Sequence
from html import escape

from benchmarks.measures import Line

_LABEL, _BAR, _ROW = 230, 400, 24


def draw(lines: Sequence[Line]) -> str:
    groups: dict[str, dict[str, float]] = {}
    for line in lines:
        if line.is_rate:
            title = f"{line.work.replace('`', '')} ({line.unit})"
            groups.setdefault(title, {"docsaga": line.ours})[line.against] = line.theirs
    shapes, y = [], 8
    for title, rates in groups.items():
        shapes.append(f'<text x="16" y="{y + 20}" font-weight="600">{escape(title)}</text>')
        y += _ROW + 8
        for name, rate in sorted(rates.items(), key=lambda each: -each[1]):
            width = max(1, _BAR * rate / max(rates.values()))
            colour = "#2563eb" if name == "docsaga" else "#a8b0bd"
            shapes += [
                f'<text x="{_LABEL - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{_LABEL}" y="{y}" width="{width:.1f}" height="17" rx="2" fill="{colour}"/>',
                f'<text x="{_LABEL + width + 6:.1f}" y="{y + 13}">{rate:,.{0 if rate >= 10 else 2}f}</text>',
            ]
            y += _ROW
        y += 8
    size = f'width="{_LABEL + _BAR + 60}" height="{y + 4}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1f2937">'
    return "\n".join([head, f'<rect {size} rx="6" fill="white"/>', *shapes, "</svg>\n"])
