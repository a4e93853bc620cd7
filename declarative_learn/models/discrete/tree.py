"""The tree with the fewest training errors: an integer program chooses among roots with their best subtrees."""

from __future__ import annotations

import math
from typing import Any, Self

import cvxpy as cp
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ...core import inputs
from ...core.alignment import warn_if_misaligned
from ...core.caller import warn_caller
from ...core.solution import Status
from ...core.types import Array, Expression
from ...program.builder import Program
from ...solvers import registry
from ...solvers.base import Solver
from ..accuracy import Classifier
from ..fitted import FittedEstimator
from .base import Clock, verdict
from .examples import dense, errors, in_words, merged, names_of
from .nodes import Node, grown, leaf_masses, rule_lines
from .splits import Plan, candidates, greedy_plan, most_splits
from .subtrees import Subtrees

MOST_DEPTH = 3
MOST_CLASSES = 100
_MOST_OPTIONS = 500
_GREEDY = -1  # in place of a root split: the whole greedy tree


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


class _Search:
    """The trees from which the program chooses, as far as the time limit lets them be worked out."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, depth: int, clock: Clock) -> None:
        self.names = names_of(X, matrix := inputs.as_matrix(X))
        cells = dense(matrix, self.names).astype(float, copy=False)
        weights = inputs.as_weights(sample_weight, len(cells))
        self.classes, labels = _classes(y, weights)
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        if not weights.all():
            cells, weights = cells[weights > 0], weights[weights > 0]
        self.examples, self._depth = merged(cells, labels, weights, len(self.classes)), depth
        most = most_splits(self.examples, depth)
        greedy = greedy_plan(cells, labels, weights, self.examples, depth)
        self.greedy = self._grown(greedy)
        self.cuts, self.n_possible = candidates(self.examples, greedy, most)
        self._subtrees = Subtrees(self.examples, self.cuts)
        self.resolution, found = self._subtrees.resolution, []
        for block in self._subtrees.root_costs(self._subtrees.all_rows, depth):
            found.append(block)
            if clock.left <= 0:
                break
        self.is_complete = sum(len(splits) for splits, _ in found) == sum(map(len, self.cuts))
        self._roots, self.costs = self._options(found)

    def _options(self, found: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        """The cheapest roots and their errors. Of equals only the smallest tree stays, so that all solvers agree."""
        splits = np.concatenate([*(splits for splits, _ in found), [_GREEDY]])
        costs = np.concatenate([*(costs for _, costs in found), [self.errors(self.greedy)]])
        order = np.append(np.argsort(costs[:-1], kind="stable"), len(costs) - 1)
        order = order[np.isfinite(costs[order])]
        # Rounding takes off the price by which the search broke ties.
        rounded = np.round(costs[order], 10 - math.ceil(math.log10(self.examples.masses.sum())))
        distinct, first = np.unique(np.abs(rounded), return_index=True)
        return splits[order[first[:_MOST_OPTIONS]]], distinct[:_MOST_OPTIONS]

    def program(self) -> tuple[Program, Expression]:
        p = Program(self.examples.rows[:1, :1] * 0, fit_intercept=False)  # a tree has no use for w
        root = cp.Variable(len(self.costs), boolean=True, name="root")
        p.minimize(cp.Constant(self.costs, name="errors") @ root)
        p.subject_to(cp.sum(root) == 1, name="one root")
        return p, root

    def tree(self, option: int) -> Node:
        if (root := int(self._roots[option])) == _GREEDY:
            return self.greedy
        return self._grown(self._subtrees.plan(self._subtrees.all_rows, root, self._depth))

    def errors(self, tree: Node) -> float:
        return errors(self.examples.masses, leaf_masses(tree, self.examples.rows, len(self.classes)).argmax(axis=1))

    def _grown(self, plan: Plan) -> Node:
        return grown(plan, self.examples.rows, self.examples.masses)

    def about_candidates(self) -> str:
        if (count := sum(map(len, self.cuts))) == self.n_possible:
            return f"The candidates are all {count:,} splits of the data."
        return (
            f"The candidates are {count:,} of the {self.n_possible:,} splits of the data: "
            "quantiles of each column, and the greedy tree's."
        )


class OptimalTree(Classifier, FittedEstimator):
    """The tree of depth at most `max_depth` with the fewest training errors over its candidate splits.

    >>> print(OptimalTree(max_depth=1).fit([[1], [2], [4]], ["no", "no", "yes"]))
    if x0 <= 3 then no  (2 of 2)
    if x0 > 3 then yes  (1 of 1)
    """

    def __init__(self, max_depth: int = 2, *, solver: str | Solver = "auto", time_limit: float | None = 60.0) -> None:
        self.max_depth = max_depth
        self.solver = solver
        self.time_limit = time_limit

    def _search(self, X: Any, y: Any, sample_weight: Any, clock: Clock) -> _Search:
        depth = require_depth(self.max_depth)
        self._require_target(y)
        registry.resolve(self.solver)  # a misspelt name should not wait for the search
        return _Search(X, y, sample_weight, depth, clock)

    def program(self, X: Any, y: Any, sample_weight: Any = None) -> Program:
        """The program that `fit` would solve. Stating it takes the search for subtrees, which is most of a fit."""
        search = self._search(X, y, sample_weight, Clock(self.time_limit))
        if not search.is_complete:
            warn_caller("The program lacks some root splits. Raise time_limit.", ConvergenceWarning)
        return search.program()[0]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the tree. At the time limit it is the best so far, and no worse than the greedy tree."""
        clock = Clock(self.time_limit)
        search = self._search(X, y, sample_weight, clock)
        p, root = search.program()
        run = p.solve(self.solver, time_limit=max(clock.left, 1.0))  # small enough to solve even when time is up
        trees, bound = [search.greedy], 0.0
        if run.b is not None:
            trees.insert(0, search.tree(int(np.argmax(run.value(root)))))
            if search.is_complete and run.status is Status.OPTIMAL:
                bound = search.errors(trees[0]) * (1 - max(run.gap or 0.0, 0.0)) - search.resolution
        n_errors = search.errors(tree := min(trees, key=search.errors))
        bound = search.examples.tightened(bound)
        return self._replace_fit(
            inputs.column_labels(X),
            len(search.names),
            classes_=search.classes,
            _tree=tree,
            rules_="\n".join(rule_lines(tree, [in_words(name) for name in search.names], search.classes)),
            candidates_=dict(zip(search.names, search.cuts, strict=True)),
            n_errors_=n_errors,
            lower_bound_=min(bound, n_errors),
            solution_=verdict(run, clock, n_errors, bound, search.about_candidates()),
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
