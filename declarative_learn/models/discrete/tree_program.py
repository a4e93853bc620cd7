"""The tree with the fewest errors as a mixed-integer program: splits, the routing of rows, and leaf labels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...common.types import Array
from ...program.builder import Program
from .examples import Examples

MOST_SIZE = 1_000_000  # distinct rows × (columns + classes) × leaves


def require_statable(examples: Examples, depth: int) -> None:
    (n_rows, n_columns), n_classes = examples.rows.shape, examples.masses.shape[1]
    if n_rows * (n_columns + n_classes) * 2**depth > MOST_SIZE:
        raise ValueError(
            f"In a tree's program, distinct rows times (columns + classes) times leaves may be at most {MOST_SIZE:,}, "
            f"and here it is {n_rows:,} x ({n_columns:,} + {n_classes}) x {2**depth}. Lower max_depth, or use fewer "
            "rows or columns. fit needs no program, and does not have this limit."
        )


def tree_program(examples: Examples, names: Sequence[Hashable], cuts: list[Array], depth: int) -> Program:
    """Nodes are numbered level by level, and leaves from the left. A node with no split sends every row left."""
    p = Program(pd.DataFrame(examples.rows, columns=pd.Index(list(names), tupleize_cols=False)), fit_intercept=False)
    (n_rows, n_classes), n_leaves = examples.masses.shape, 2**depth
    reach = cp.Variable((n_rows, n_leaves), nonneg=True, name="reach")  # 0 or 1 wherever the splits are
    goes_right = _splits(p, examples.rows, cuts, n_leaves - 1)
    left, right = _leaves_below(depth)
    p.subject_to(reach @ _ones(n_leaves) == 1, name="one leaf a row")
    p.subject_to(reach @ left <= 1 - goes_right, reach @ right <= goes_right, name="routing")

    label = cp.Variable((n_classes, n_leaves), boolean=True, name="label")
    p.subject_to(_ones(n_classes) @ label == 1, name="one label a leaf")

    rows, classes = np.nonzero(examples.masses)  # a distinct row counts once for each label that it carries
    wrong = cp.Variable((len(rows), n_leaves), nonneg=True, name="wrong")
    row_of = _marks("row_of", np.arange(len(rows)), rows, (len(rows), n_rows))
    class_of = _marks("class_of", np.arange(len(rows)), classes, (len(rows), n_classes))
    p.subject_to(wrong >= row_of @ reach - class_of @ label, name="errors")
    p.minimize(cp.Constant(examples.masses[rows, classes], name="weight") @ wrong @ _ones(n_leaves))
    return p


def _splits(p: Program, rows: Array, cuts: list[Array], n_nodes: int) -> cp.Expression:
    """State each node's choice of a candidate. The result, by row and node, is 1 where the row would go right."""
    sizes = [len(each) for each in cuts]
    if not (n_cuts := sum(sizes)):
        return cp.Constant(np.zeros((len(rows), n_nodes)))
    split = cp.Variable((n_cuts, n_nodes), boolean=True, name="split")
    p.subject_to(_ones(n_cuts) @ split <= 1, name="one split a node")

    # With running sums of `split` along each column, a row takes a term a column instead of a term a candidate.
    passed = cp.Variable((n_cuts, n_nodes), nonneg=True, name="passed")
    later = np.flatnonzero(np.diff(np.repeat(np.arange(len(cuts)), sizes)) == 0) + 1
    previous = _marks("previous", later, later - 1, (n_cuts, n_cuts))
    p.subject_to(passed == previous @ passed + split, name="thresholds")

    n_below = np.column_stack([np.searchsorted(*pair) for pair in zip(cuts, rows.T, strict=True)])
    last_below = np.cumsum([0, *sizes[:-1]]) + n_below - 1
    return _marks("above", np.nonzero(n_below)[0], last_below[n_below > 0], (len(rows), n_cuts)) @ passed


def _ones(size: int) -> cp.Expression:
    """For sums along one axis, which would otherwise print as sums of everything."""
    return cp.Constant(np.ones(size), name="ones")


def _marks(name: str, rows: Array, columns: Array, shape: tuple[int, int]) -> cp.Expression:
    return cp.Constant(sp.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape), name=name)


def _leaves_below(depth: int) -> tuple[cp.Expression, cp.Expression]:
    """By leaf and node: whether the leaf lies under the node's left child, and whether under its right."""
    levels = [np.repeat(np.eye(2**level), 2 ** (depth - level), axis=0) for level in range(1, depth + 1)]
    children = sp.csr_array(np.hstack(levels))  # dense, it takes CVXPY time quadratic in the rows to compile
    return cp.Constant(children[:, ::2], name="left"), cp.Constant(children[:, 1::2], name="right")
