"""Bars of messages a second, as SVG. Each job has a scale of its own."""

from collections.abc import Iterator
from html import escape

from benchmarks.results import QueuedItem

WIDTH, LABELS, LONGEST, LINE = 760, 270, 410, 22
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600; font-size: 14px } .page { fill: #fff }
.Tactful { fill: #2f6feb } .peer { fill: #98a2ad } .Floor { fill: none; stroke: #98a2ad; stroke-dasharray: 3 2 }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } .peer { fill: #656f7b } }
"""


def draw(fields: dict[str, list[QueuedItem]]) -> str:
    parts, top = [], 10
    for title, entries in fields.items():
        parts += _panel(title, entries, top)
        top += LINE * (len(entries) + 1) + 16
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" width="{WIDTH}" role="img">',
            f"<title>Messages a second, from the first call to the last arrival</title><style>{STYLE}</style>",
            '<rect class="page" width="100%" height="100%"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _panel(title: str, entries: list[QueuedItem], top: int) -> Iterator[str]:
    yield f'<text class="title" x="12" y="{top + 15}">{escape(title)}</text>'
    fastest = max(entry.rate for entry in entries)
    for line, entry in enumerate(entries, 1):
        y, length = top + line * LINE, round(LONGEST * entry.rate / fastest)
        kind = entry.name if entry.name in ("Tactful", "Floor") else "peer"
        label = "Floor: nothing stored" if kind == "Floor" else escape(entry.label)
        yield f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{label}</text>'
        yield f'<rect class="{kind}" x="{LABELS}" y="{y}" width="{length}" height="17" rx="2"/>'
        yield f'<text x="{LABELS + length + 6}" y="{y + 13}">{entry.rate:,.0f}/s</text>'
