"""Whole-number weights on one set of columns. The set's own fit rules out all but a few vectors of points."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import cvxpy as cp
import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from ...common.types import Array
from ...compile.lower import lower
from ...solvers.base import Settings
from ...statement.statement import Point, Statement
from ...statement.terms import substitute
from ...verify.curvature import LocalModel
from ...verify.point import room_in
from ..convex import find_point
from .incumbent import Incumbent, Model
from .rules import Rules
from .subsets import Fit, Subsets, minimise

MOST_VECTORS = 20_000_000  # on one set of columns
_AT_ONCE = 200_000
_STARTS, _NEIGHBOURS = 4, 14  # the most promising, that are fitted


class Points:
    """The constraints must be on w and `used` alone. With `has_scale`, scores are a fitted multiple of totals."""

    def __init__(self, statement: Statement, subsets: Subsets, rules: Rules, best: Incumbent, has_scale: bool) -> None:
        self._statement, self._subsets, self._rules = statement, subsets, rules
        self._best, self._has_scale = best, has_scale
        on_points = tuple(c for c in rules.others if all(v is statement.w for v in c.variables()))
        lowered = lower(replace(statement.feasibility([]), blocks={"": on_points}))
        low, high = lowered.weight_limits()
        self.low, self.high = np.ceil(low - 1e-9), np.floor(high + 1e-9)
        conic, d = lowered.conic, statement.w.size
        rows, limits, zero = conic.A[: conic.cones.linear].toarray(), conic.b[: conic.cones.linear], conic.cones.zero
        rows, limits = np.vstack([rows, -rows[:zero]]), np.append(limits, -limits[:zero])
        is_own = ~rows[:, d:].any(axis=1) & (np.count_nonzero(rows, axis=1) > 1)
        self._rows, self._limits = rows[is_own, :d], limits[is_own]  # which sift many vectors at once
        self._units = subsets.lowered.units[:d]

    def count(self, columns: Array) -> float:
        return float(np.prod(np.maximum(self.high - self.low + 1, 0)[columns]))

    def likely_cost(self, columns: Array, fit: Fit) -> float:
        return fit.model.value + 0.5 * float(self._nearest(columns, fit.model, self._rounded(columns, fit))[0].min())

    def improve(self, columns: Array, fit: Fit, settings: Settings) -> None:
        """Round the fit, and then move one point at a time."""
        vectors, tried, least = self._rounded(columns, fit), set[bytes](), np.inf
        steps = np.vstack([np.eye(len(columns)), -np.eye(len(columns))])
        while not (settings.expired and tried):
            vectors = self._sifted(columns, vectors)
            order = np.argsort(self._nearest(columns, fit.model, vectors)[0], kind="stable")
            fresh = [each for each in vectors[order] + 0.0 if each.tobytes() not in tried]
            fresh = fresh[: _NEIGHBOURS if tried else _STARTS]
            tried |= {each.tobytes() for each in fresh}
            costs = [self._try(columns, fit, each, least)[0] for each in fresh]
            if not min(costs, default=np.inf) < least:
                return
            least, centre = min(costs), fresh[int(np.argmin(costs))]
            vectors = np.clip(centre + steps, self.low[columns], self.high[columns])

    def search(self, columns: Array, fit: Fit, settings: Settings) -> float:
        """Offer the best vector. Gives a bound on those that it has not ruled out, or infinity if there are none."""
        floor, constant = np.inf, self._subsets.constant
        if self.count(columns) > MOST_VECTORS:
            self.improve(columns, fit, settings)
            return fit.bound + constant
        for vectors in _all_vectors(self.low[columns], self.high[columns]):
            vectors = self._sifted(columns, vectors)
            squares = self._nearest(columns, fit.proof, vectors)[0]
            near = np.flatnonzero(squares <= self._furthest(fit.proof) ** 2)
            near = near[np.argsort(squares[near], kind="stable")]
            for vector, bound in zip(vectors[near], fit.proof.bound(np.sqrt(squares[near])) + constant, strict=True):
                if bound >= self._best.goal:
                    break
                if settings.expired:
                    return fit.bound + constant
                proved = max(self._try(columns, fit, vector, self._best.goal - constant)[1] + constant, bound)
                floor = min(floor, proved)
                self._best.on_progress()
            if settings.expired:
                return fit.bound + constant
        return floor if floor < self._best.goal else np.inf

    def drop_idle_columns(self) -> None:
        """Of two cards that are as good, the shorter."""
        best, subsets = self._best, self._subsets
        limit = best.cost + 0.2 * best.tol * best.size(best.cost)
        for j in map(self._rules.weights_of, self._rules.columns(np.flatnonzero(best.model.w)) if best.model else ()):
            kept = best.model
            assert kept is not None
            rest = np.setdiff1d(np.flatnonzero(kept.w), j)
            fit = subsets.fit(rest, np.zeros(len(rest) + len(subsets.intercept)), limit - subsets.constant)
            if self.low[j].max() <= 0 <= self.high[j].min() and fit.model.value + subsets.constant <= limit:
                best.model = None
                self._try(rest, fit, kept.w[rest], np.inf)
                best.model = best.model if best.cost <= limit else kept

    def _sifted(self, columns: Array, vectors: Array) -> Array:
        if not len(self._rows):
            return vectors
        excess = vectors @ self._rows[:, columns].T - self._limits
        return vectors[(excess <= 1e-9 * (1 + np.abs(self._limits))).all(axis=1)]

    def _in_order(self, columns: Array, model: LocalModel) -> Array:
        """The nearest weights that meet the constraints with no constant, such as an order, which rounding keeps."""
        H, w = self._quadratic(columns, model)
        rows = self._rows[self._limits == 0][:, columns]
        if (rows @ w > 0).any():
            root = np.linalg.cholesky(H + np.diag(1e-6 * np.abs(H.diagonal()) + 1e-9 * np.abs(H).max() + 1e-200))
            normals = solve_triangular(root, rows.T, lower=True)
            w = w - solve_triangular(root.T, normals @ nnls(normals, root.T @ w, maxiter=100 * len(rows))[0])
        return w

    def _furthest(self, model: LocalModel) -> float:
        """No vector that lies further from the fit can beat the best."""
        distances = np.sqrt(self._best.size(model.value)) * np.logspace(-5, 5, 200)
        return float(
            distances.min(initial=np.inf, where=model.bound(distances) + self._subsets.constant >= self._best.goal)
        )

    def _rounded(self, columns: Array, fit: Fit) -> Array:
        w, low, high, stretches = self._in_order(columns, fit.model), self.low[columns], self.high[columns], np.ones(1)
        data = self._statement.data
        for name, term in data.terms.by_column.items() if data.terms and data.design.intercept else ():
            own = (columns >= (span := data.terms.spans[name]).start) & (columns < span.stop)
            if term.is_expanded and own.sum() == term.size:  # the levels can shift together, and so use the whole range
                usual = w[own][data.terms.shares(name) >= 0.1 / term.size]
                w[own] -= (usual.min() + usual.max()) / 2
        if self._has_scale and w.any():
            stretches = np.geomspace(0.6, 30 * max(*-low, *high, 1), 150) / np.abs(w).max()
        vectors = np.vstack([np.outer(stretches, w), 0 * w])
        return np.unique(np.clip(np.round(vectors), low, high) + 0.0, axis=0) if len(columns) else vectors[:1]

    def _quadratic(self, columns: Array, model: LocalModel) -> tuple[Array, Array]:
        """The Hessian with the intercept fitted, and the weights, in the user's units."""
        H, k, theta = model.hessian, len(columns), model.theta
        H = H[:k, :k] - np.outer(H[:k, k:].sum(axis=1), H[k:, :k].sum(axis=0)) / (H[k:, k:].sum() or 1.0)
        return H / np.outer(self._units[columns], self._units[columns]), theta[:k] * self._units[columns]

    def _nearest(self, columns: Array, model: LocalModel, vectors: Array) -> tuple[Array, Array]:
        """For each vector, the squared distance from the fit of its nearest model, and that model's scale."""
        H, w = self._quadratic(columns, model)
        along, lengths = vectors @ (H @ w), np.einsum("ij,ij->i", vectors @ H, vectors)
        is_long = lengths > 1e-12 * np.abs(H).sum()
        scales = (
            np.maximum(along, 0.0) / np.where(is_long, lengths, np.inf) if self._has_scale else np.ones(len(vectors))
        )
        squares = (
            w @ H @ w * (1 - 1e-9) - scales * (2 * along - scales * lengths) - 1e-9 * np.abs(w) @ np.abs(H) @ np.abs(w)
        )
        # With any scale, a vector of no length that can be measured may reach anywhere.
        return np.where(is_long | (not self._has_scale), np.maximum(squares, 0.0), 0.0), scales

    def _try(self, columns: Array, fit: Fit, vector: Array, goal: float) -> tuple[float, float]:
        """The vector's cost and a bound on it, less the constant; both infinite if it breaks a constraint."""
        subsets, model, k = self._subsets, fit.model, len(columns)
        theta, scale = vector / self._units[columns], float(self._nearest(columns, model, vector[None])[1][0])
        totals, ones, H = subsets.totals(model.A[:, :k], columns, theta), model.A[:, k:], model.hessian
        b = model.theta[k:] - H[k:, :k] @ (scale * theta - model.theta[:k]) / (H[k:, k:].sum() or 1.0)
        ridge, rest = float(0.5 * model.ridge[:k] @ theta**2), np.zeros(len(b))
        if self._has_scale:
            start = LocalModel(np.column_stack([totals, ones]), model.term, np.append(0.0, rest), np.append(scale, b))
            if not start.value <= subsets.empty.model.value:
                start = start.at(np.append(0.0, subsets.empty.model.theta))
        else:
            start = LocalModel(ones, replace(model.term, constants=(*model.term.constants, totals)), rest, b)
        found = minimise(start, goal - ridge, subsets.floor)
        scale = found.model.theta[0] if self._has_scale else 1.0
        if scale < 0 and found.bound < goal:  # the best scale that is allowed is then 0
            found, scale = subsets.empty, 0.0
        cost, w = found.model.value + ridge, np.zeros(len(self.low))
        w[columns] = vector
        if cost >= goal and found.bound + ridge >= goal:
            return cost, found.bound + ridge
        if (others := self._completion(w)) is None:
            return np.inf, np.inf
        divisor = float(np.gcd.reduce(w.astype(int))) if self._has_scale else 1.0
        if divisor > 1 and (with_fewer := self._completion(w / divisor)) is not None:  # the same card, in fewer points
            w, theta, scale, others = w / divisor, theta / divisor, scale * divisor, with_fewer
        intercept = found.model.theta[len(found.model.theta) - len(b) :]
        b_stated = subsets.stated(columns, np.append(scale * theta, intercept))[1]
        self._best.offer(Model(cost + subsets.constant, w, b_stated, others, float(scale), 0.0, found.is_attained))
        return cost, found.bound + ridge

    def _completion(self, w: Array) -> dict[int, Array] | None:
        """A value for `used` with which these points meet every constraint; None if there is none."""
        statement, rules = self._statement, self._rules
        if (used := rules.permissions(np.flatnonzero(w))) is None:
            return None
        others = {} if rules.used is None else {rules.used.id: used}
        point = Point(statement, w, 0.0, np.zeros(0), others)
        if all(room_in(point.fix(each)).min(initial=0.0) >= -1e-9 for each in rules.others):
            return others
        if not rules.is_coupled:
            return None
        fixed = substitute(
            [*rules.others, *rules.on_used], lambda part: cp.Constant(w) if part is statement.w else None
        )
        blocks = {"": (*fixed, rules.used >= (w != 0))}
        found = find_point(replace(statement.feasibility([]), blocks=blocks), Settings())
        return None if found is None or found._point is None else dict(found._point.others)


def _all_vectors(low: Array, high: Array) -> Iterator[Array]:
    """In parts."""
    sizes = np.maximum(high - low + 1, 0).astype(int)
    head = int(np.count_nonzero(np.cumprod(sizes[::-1].astype(float)) > _AT_ONCE))
    head = min(head, max(len(sizes) - 1, 0))
    tail = _grid(tuple(sizes[head:].tolist())) + low[head:]
    for first in itertools.product(*map(range, sizes[:head])):
        yield np.column_stack([np.broadcast_to(low[:head] + first, (len(tail), head)), tail]) if head else tail


@lru_cache(maxsize=2)
def _grid(sizes: tuple[int, ...]) -> Array:
    return np.indices(sizes).reshape(len(sizes), -1).T.astype(float) if sizes else np.zeros((1, 0))
