"""The tree with the fewest training errors, found by an exact search."""

from __future__ import annotations

import time
from dataclasses import KW_ONLY
from typing import Any, Self

from ...common.caller import warn_caller
from ...common.types import Array
from ...data import inputs
from ...program.builder import Program
from ...solvers import registry
from ...solvers.base import Solver
from ...verify.verdict import unproven
from ..estimator.accuracy import Classifier
from ..estimator.declared import declared
from ..estimator.fitted import FittedEstimator
from .base import counted_verdict, settings_from
from .examples import errors, in_words, merged, names_and_cells
from .nodes import Node, grown, leaf_masses, rule_lines
from .splits import Plan, candidates, greedy_plan
from .subtrees import Subtrees
from .tree_program import require_statable, tree_program

MOST_DEPTH = 4
MOST_CLASSES = 100


def require_depth(max_depth: Any) -> int:
    if (depth := inputs.require_count("max_depth", max_depth)) > MOST_DEPTH:
        raise ValueError(
            f"max_depth is {depth}, and an optimal tree's is at most {MOST_DEPTH}. For a deeper, greedy tree use "
            "sklearn.tree.DecisionTreeClassifier."
        )
    return depth


def _classes(y: Any, weights: Array) -> tuple[Array, Array]:
    """The classes in order, and the position among them of each row that counts."""
    classes = inputs.classes_of(labels := inputs.label_array(y, len(weights)), weights)
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES}. Merge the rare ones.")
    return classes, inputs.class_positions(labels[weights > 0], classes)


class _Training:
    """The checked rows that count, from which both the search and the program start."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, depth: int) -> None:
        self.names, cells = names_and_cells(X)
        cells = cells.astype(float, copy=False)
        weights = inputs.as_weights(sample_weight, len(cells))
        self.classes, labels = _classes(y, weights)
        inputs.warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        if not weights.all():
            cells, weights = cells[weights > 0], weights[weights > 0]
        self._unmerged = cells, labels, weights
        self.examples, self.depth = merged(cells, labels, weights, len(self.classes)), depth

    def greedy(self) -> Plan:
        return greedy_plan(*self._unmerged, self.examples, self.depth)

    def errors(self, tree: Node) -> float:
        return errors(self.examples.masses, leaf_masses(tree, self.examples.rows, len(self.classes)).argmax(axis=1))


@declared
class OptimalTree(Classifier, FittedEstimator):
    """The tree of depth at most `max_depth` with the fewest training errors, over every split of the data.

    `fit` finds it by branch and bound, without a solver. `program` states the same problem as a MILP.

    Parameters
    ----------
    max_depth : int, default=2
        The most tests on the way to a leaf: from 1 to 4.
    solver : str or Solver, default="auto"
        Not used by the search: `fit` warns of any but "auto", and an unknown name is an error.
        To put a solver to work, call ``program(X, y).solve(solver)``.
    time_limit : float or None, default=60.0
        Seconds for the search, or None for no limit. Past it, `fit` warns and keeps the best tree so far,
        which makes no more errors than the greedy tree.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows of positive weight, in order. There may be up to 100.
    rules_ : str
        A line for each leaf: its tests, its label, the weight that it gets right and its whole weight.
    candidates_ : dict
        By column, the values after which a split was allowed.
    n_errors_ : float
        The weight of the misclassified training rows.
    lower_bound_ : float
        No tree of this depth makes fewer errors.
    solution_ : Solution
        Its `solver` is "search" and its `objective` is `n_errors_`. Its `status` is "optimal" if `lower_bound_`
        proves that, and otherwise "feasible".
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the columns, if they are all strings.

    Examples
    --------
    >>> print(OptimalTree(max_depth=1).fit([[1], [2], [4]], ["no", "no", "yes"]))
    if x0 <= 3 then no  (2 of 2)
    if x0 > 3 then yes  (1 of 1)
    """

    max_depth: int = 2
    _: KW_ONLY
    solver: str | Solver = "auto"
    time_limit: float | None = 60.0

    def _training(self, X: Any, y: Any, sample_weight: Any) -> _Training:
        depth = require_depth(self.max_depth)
        self._require_target(y)
        registry.resolve(self.solver)  # an unknown name is an error
        return _Training(X, y, sample_weight, depth)

    def program(self, X: Any, y: Any, sample_weight: Any = None) -> Program:
        """The MILP over the same splits, unsolved. Its optimum is the least weight of errors.

        Distinct rows times (columns + classes) times 2 ** `max_depth` may be at most 1,000,000.
        Give a solver and a time limit to its `solve`: it is far slower than the search.
        """
        data = self._training(X, y, sample_weight)
        require_statable(data.examples, data.depth)
        return tree_program(data.examples, data.names, candidates(data.examples), data.depth)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree. At the time limit it is the best so far, and no worse than the greedy tree."""
        settings = settings_from(began := time.monotonic(), self.time_limit)
        data = self._training(X, y, sample_weight)
        if registry.resolve(self.solver) is not None:
            warn_caller(
                f"solver={self.solver!r} has no effect on a tree's fit, which is a search. "
                "To use a solver, call program(X, y).solve(solver)."
            )
        subtrees, cuts = Subtrees(data.examples, settings), candidates(data.examples)
        plans, is_complete = [subtrees.search(data.depth)], subtrees.is_complete
        plans += [] if is_complete else [data.greedy()]
        trees = (grown(plan, data.examples.rows, data.examples.masses) for plan in plans)
        n_errors, tree = min(((data.errors(each), each) for each in trees), key=lambda pair: pair[0])
        bound = data.examples.tightened(n_errors - subtrees.resolution(data.depth) if is_complete else 0.0)
        note = f"The candidates are all {sum(map(len, cuts)):,} splits of the data."
        run = unproven("search", "complete" if is_complete else "stopped at the time limit")
        return self._replace_fit(
            inputs.column_labels(X),
            len(data.names),
            classes_=data.classes,
            _tree=tree,
            rules_="\n".join(rule_lines(tree, [in_words(name) for name in data.names], data.classes)),
            candidates_=dict(zip(data.names, cuts, strict=True)),
            n_errors_=n_errors,
            lower_bound_=min(bound, n_errors),
            solution_=counted_verdict(run, settings, began, n_errors, bound, note),
        )

    def _masses(self, X: Any) -> Array:
        matrix = self._features(X)
        return leaf_masses(self._tree, matrix, len(self.classes_))

    def predict(self, X: Any) -> Array:
        heaviest = self._masses(X).argmax(axis=1)
        return self.classes_[heaviest]

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the training weight in the row's leaf."""
        masses = self._masses(X)
        return masses / masses.sum(axis=1, keepdims=True)

    def decision_function(self, X: Any) -> Array:
        """With two classes, the share of `classes_[1]` less that of `classes_[0]`. With more, the shares."""
        shares = self.predict_proba(X)
        return shares[:, 1] - shares[:, 0] if shares.shape[1] == 2 else shares

    def __str__(self) -> str:
        return getattr(self, "rules_", None) or repr(self)
