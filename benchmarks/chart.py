"""Bars of messages a second, as SVG. Each job has a scale of its own."""

from collections.abc import Iterator
from html import escape

from benchmarks.results import Series

WIDTH, LABELS, LONGEST, LINE = 760, 270, 410, 22
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600; font-size: 14px } .page { fill: #fff }
.product { fill: #2f6feb } .peer { fill: #98a2ad } .reference { fill: none; stroke: #98a2ad; stroke-dasharray: 3 2 }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } .peer { fill: #656f7b } }
"""


def draw(panels: dict[str, list[Series]]) -> str:
    parts, top = [], 10
    for title, series in panels.items():
        parts += _panel(title, series, top)
        top += LINE * (len(series) + 1) + 16
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" width="{WIDTH}" role="img">',
            f"<title>Messages a second, from the first call to the last arrival</title><style>{STYLE}</style>",
            '<rect class="page" width="100%" height="100%"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _panel(title: str, series: list[Series], top: int) -> Iterator[str]:
    yield f'<text class="title" x="12" y="{top + 15}">{escape(title)}</text>'
    fastest = max(each.rate for each in series)
    for line, each in enumerate(series, 1):
        y, length = top + line * LINE, round(LONGEST * each.rate / fastest)
        label = "Floor: nothing stored" if each.name == "Floor" else escape(each.label)
        yield f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{label}</text>'
        yield f'<rect class="{each.kind}" x="{LABELS}" y="{y}" width="{length}" height="17" rx="2"/>'
        yield f'<text x="{LABELS + length + 6}" y="{y + 13}">{each.rate:,.0f}/s</text>'
