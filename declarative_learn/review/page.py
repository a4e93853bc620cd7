"""One self-contained HTML page: no scripts, and nothing fetched."""

from __future__ import annotations

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from html import escape

from ..plot.canvas import NEEDS_EXTRA

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 52rem; margin: auto;
       padding: 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.2rem; margin-top: 2rem; border-bottom: 2px solid #ddd }
h3 { font-size: 1rem }
pre, .table { overflow-x: auto }
pre { background: #f5f5f5; padding: .75rem; font-size: .85rem }
table { border-collapse: collapse; margin: .5rem 0; font-size: .9rem }
th, td { text-align: left; vertical-align: top; padding: .25rem .75rem .25rem 0; border-bottom: 1px solid #e5e5e5 }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
figure { margin: 1rem 0 }
figcaption { color: #555; font-size: .9rem }
img { width: 100%; max-width: 38rem }
"""


def page(title: str, *parts: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n<body><h1>{escape(title)}</h1>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def section(heading: str, *parts: str, level: int = 2) -> str:
    """Nothing, if there is nothing to say."""
    return f"<h{level}>{escape(heading)}</h{level}>\n" + "\n".join(parts) if any(parts) else ""


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def verbatim(text: object) -> str:
    return f"<pre>{escape(str(text))}</pre>"


def scrolling(table: str) -> str:
    """A table that is wider than a phone scrolls by itself."""
    return f'<div class="table">{table}</div>'


def figure(caption: str, draw: Callable[..., object], height: float = 4.0) -> str:
    """What `draw(ax=...)` draws. As SVG its labels are set in the browser's fonts, which cover every script."""
    try:
        import matplotlib.style
        from matplotlib.figure import Figure
    except ModuleNotFoundError:
        return paragraph(f"A plot is left out here. {NEEDS_EXTRA}")
    picture = io.BytesIO()
    with matplotlib.style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Figure((5.4, height), layout="constrained")
        draw(ax=canvas.add_subplot())
        canvas.savefig(picture, format="svg", bbox_inches="tight")
    source = f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{escape(caption)}"><figcaption>{escape(caption)}</figcaption></figure>'
