"""Products with the user's own X, each with a bound on its rounding."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ..core.design import Design, block_times, times
from ..core.exact import ROUNDOFF, exact_product
from ..core.passes import per_row
from ..core.statement import Point, Statement
from ..core.threads import in_blocks
from ..core.types import Array, Matrix

_FEW_CELLS = 20_000


def point_at(statement: Statement, w: Array, b: float, others: dict[int, Array]) -> Point:
    design = statement.data.design
    sizes = np.abs(w) @ design.column_norms + abs(b) * np.sqrt(design.n_rows)
    rounding = (design.most_in_a_row + 2) * ROUNDOFF * sizes
    return Point(statement, w, b, per_row(_scores, design, w, b), others, float(rounding))


def _scores(design: Design, w: Array, b: float) -> Array:
    scores = times(design.raw, w)
    scores += b
    return scores


def summed_exactly(point: Point) -> Point:
    scores = per_row(lambda part, w, b: exact_product(part.raw, w, b), point.statement.data.design, point.w, point.b)
    return replace(point, scores=scores, rounding=0.0, is_exact=True)


def combination(X: Matrix, factors: Array, column_norms: Array, exactly: bool) -> tuple[Array, Array]:
    """factors @ [X, 1], and a bound on the error in each entry."""
    count = np.count_nonzero(factors)
    if is_small := 8 * count < len(factors) or X.size < _FEW_CELLS:
        rows = np.flatnonzero(factors)
        X, factors = X[rows].astype(np.float64, copy=False), factors[rows]
    sizes = np.abs(factors)
    terms = np.full(X.shape[1] + 1, sizes.sum())
    terms[:-1] = sizes @ abs(X) if is_small else np.linalg.norm(factors) * column_norms
    if exactly:
        sums = np.append(exact_product(X.T, factors), exact_product(factors[None], np.ones(len(factors))))
        return sums, 2 * ROUNDOFF * np.abs(sums) + (count * ROUNDOFF) ** 2 * terms
    if is_small or sp.issparse(X):
        return np.append(factors @ X, factors.sum()), np.multiply(terms, (count + 1) * ROUNDOFF, out=terms)
    parts, spans = zip(*in_blocks(lambda span: (block_times(X[span].T, factors[span]), span), *X.shape), strict=True)
    depth = len(parts) + max(span.stop - span.start for span in spans)
    sums = np.append(np.sum(parts, axis=0), np.sum([factors[span].sum() for span in spans]))
    return sums, min(depth, count + 1) * ROUNDOFF * terms


def with_ones(X: Matrix, columns: Array) -> Array:
    """These sorted columns of [X, 1], dense."""
    own = columns[columns < X.shape[1]]
    cells = np.ones((X.shape[0], len(columns)))
    if len(own):
        part = X if len(own) == X.shape[1] else X[:, own]
        cells[:, : len(own)] = part.toarray() if sp.issparse(part) else part
    return cells
