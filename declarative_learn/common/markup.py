"""HTML tables, for notebooks and reports. Every cell is escaped."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .types import Array


def text(value: object) -> str:
    """A notebook looks for $...$ within one run of text, so each dollar sign gets an element of its own."""
    return escape(str(value)).replace("$", "<span>$</span>")


def _cell(value: Any, spec: str) -> str:
    if isinstance(value, bool | np.bool_):
        return f"<td>{'yes' if value else 'no'}</td>"
    if pd.isna(value):
        return '<td class="number">–</td>'
    if isinstance(value, float):
        return f'<td class="number">{value + 0.0:{spec}}</td>'
    return f"<td>{text(value)}</td>"


def table(frame: pd.DataFrame, formats: Mapping[str, str] | None = None, left_out: int = 0) -> str:
    specs = [(formats or {}).get(column, ".6g") for column in frame.columns]
    head = "".join(
        ('<th class="number">' if frame[name].dtype.kind == "f" else "<th>") + f"{text(name)}</th>" for name in frame
    )
    rows = ["".join(map(_cell, row, specs)) for row in frame.itertuples(index=False)]
    if left_out > 0:
        rows.append(f'<td colspan="{len(specs)}">and {left_out:,} more</td>')
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"


def facts(lines: Mapping[str, object]) -> str:
    rows = (f'<tr><th scope="row">{text(name)}</th><td>{text(value)}</td></tr>' for name, value in lines.items())
    return f"<table>{''.join(rows)}</table>"


def weights(names: Sequence[Hashable], w: Array, b: Any, limit: int = 30, classes: Any = None) -> str:
    """In the columns' order; past `limit`, the largest first."""
    w, b = w.reshape(len(w), -1), np.ravel(b)
    shown = np.arange(len(w)) if len(w) <= limit else np.argsort(-np.abs(w).max(axis=1), kind="stable")[:limit]
    rows = [("(intercept)", *b), *((str(names[j]), *w[j]) for j in shown)]
    titles = ["weight"] if len(b) == 1 else [f"class {k}" for k in (range(len(b)) if classes is None else classes)]
    heading = "column" if len(w) <= limit else "column, largest weights first"
    return table(pd.DataFrame(rows, columns=[heading, *titles]), left_out=len(w) - limit)


def constraints(standings: pd.DataFrame, limit: int = 100) -> str:
    """Past `limit`, those that bind first."""
    if len(standings) > limit:
        standings = standings.sort_values("binding", ascending=False, kind="stable")
    shown = standings.head(limit).dropna(axis="columns", how="all").reset_index()
    formats = {"slack": ".3g", "shadow price": ".4g"}
    return table(shown.rename(columns={"shadow_price": "shadow price"}), formats, len(standings) - limit)


def for_notebook(body: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
