"""What every plot shares: the Axes, the colours, and labels that stay text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..render.notation import TEXT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, INK, GREY = "#0072b2", "#d55e00", "#222222", "#888888"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
NEEDS_EXTRA = 'Plots need matplotlib, which the `plot` extra brings: pip install "declarative-learn[plot]"'
_LONGEST = 32  # characters; more would squeeze the plot out of its figure


def axes(ax: Axes | None, height: float = 4.8, projection: str | None = None) -> Axes:
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(NEEDS_EXTRA, name=error.name) from error
    return plt.figure(figsize=(6.4, height), layout="constrained").add_subplot(projection=projection)


def label(name: object, longest: int = _LONGEST) -> str:
    text = TEXT.words(name)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def legend(ax: Axes, entries: Iterable[tuple[Any, object]], **style: Any) -> None:
    handles, names = zip(*entries, strict=True)
    # The names go in afterwards, because matplotlib drops one that starts with an underscore.
    box = ax.legend(handles, ["name"] * len(names), **{"fontsize": "small", "loc": "best", **style})
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=label(name), **AS_TEXT)


def legend_above(ax: Axes, entries: Iterable[tuple[Any, object]]) -> None:
    """Where it hides no row."""
    entries = list(entries)
    ncols = 3 if len(entries) <= 9 else max(3, 70 // (8 + sorted(len(label(name)) for _, name in entries)[-3]))
    legend(ax, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=ncols, frameon=False)
