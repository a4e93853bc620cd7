"""`case(seed)`: a table, a program on it, and a solver, all as plain data."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from fuzz import outcomes, tables

Choice = TypeVar("Choice")

# "separator" and "hard_margin" have no loss: they ask for every margin to be at least 1.
MODELS = {
    "hinge": 0.29,
    "logistic": 0.31,
    "squared_hinge": 0.11,
    "squares": 0.15,
    "separator": 0.07,
    "hard_margin": 0.07,
}
# Every second block of seeds draws from these, with awkward targets and offsets. Each has its number of classes.
BLOCK = 1000
FURTHER_MODELS = {
    ("squares", 0): 0.08,
    ("absolute", 0): 0.06,
    ("quantile", 0): 0.1,
    ("huber", 0): 0.1,
    ("insensitive", 0): 0.08,
    ("poisson", 0): 0.12,
    ("gamma", 0): 0.07,
    ("tweedie", 0): 0.09,
    ("logistic", 2): 0.03,
    ("hinge", 2): 0.02,
    ("logistic", 3): 0.11,
    ("hinge", 3): 0.09,
    ("separator", 3): 0.025,
    ("hard_margin", 3): 0.025,
}
OF_RESIDUALS = ("squares", "absolute", "quantile", "huber", "insensitive")
LOG_LINKS = ("poisson", "gamma", "tweedie")
CONSTRAINTS = {"none": 0.5, "sign": 0.13, "bounds": 0.12, "inequality": 0.08, "equality": 0.07, "norm": 0.1}


@dataclass(frozen=True)
class Case:
    """Minimise ridge·½‖w‖² + lasso·‖w‖₁ + cost·Σ weightᵢ·lossᵢ, under at most one kind of constraint on w.

    With K > 2 classes, y counts from 0, and w lists the first column's K weights, then the second's, and so on.
    """

    X: np.ndarray
    y: np.ndarray
    model: str
    C: float = math.inf
    l1_ratio: float = 0.0
    sample_weight: np.ndarray | None = None
    intercept: bool = True
    constraint: str = "none"
    limits: dict[int, tuple[float, float]] = field(default_factory=dict)  # For "sign" and "bounds"
    normal: np.ndarray | None = None  # normal·w <= level, or == level. One entry is 1.
    level: float = 0.0  # Also the most that ‖w‖ may be
    parameter: float = 0.0  # The quantile, Huber's delta, epsilon, or the power of a log link
    offset: np.ndarray | None = None
    scores: int = 1  # For each row: K, with K > 2 classes
    solver: str = "auto"
    atoms: bool = False
    sparse: bool = False
    seed: int = -1
    kinds: tuple[str, ...] = ()
    labels: str = "noisy"
    notes: tuple[str, ...] = ()

    @property
    def hard(self) -> bool:
        return self.model in ("separator", "hard_margin")

    @property
    def family(self) -> str:
        return self.model + ", K classes" * (self.scores > 1)

    @property
    def width(self) -> int:
        """The number of weights."""
        return self.X.shape[1] * self.scores

    @property
    def spreads(self) -> np.ndarray:
        """For each weight, its column's typical distance from the median, which a far cell does not change, or 1."""
        typical = np.quantile(np.abs(self.X - np.median(self.X, axis=0)), 0.7, axis=0)
        return np.repeat(np.where(typical > 0, typical, 1.0), self.scores)

    @property
    def penalised(self) -> bool:
        return math.isfinite(self.C)

    @property
    def ridge(self) -> float:
        return 1 - self.l1_ratio if self.penalised else float(self.model == "hard_margin")

    @property
    def lasso(self) -> float:
        return self.l1_ratio if self.penalised else 0.0

    @property
    def costs(self) -> np.ndarray:
        """What each row's loss is multiplied by."""
        weights = np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        return weights * (self.C if self.penalised else 1.0)

    @property
    def description(self) -> str:
        parts = [
            f"{self.model}{f' {self.parameter:g}' * bool(self.parameter)}{' in atoms' * self.atoms} by {self.solver}",
            f"{self.scores} classes" if self.scores > 1 else "",
            f"C={self.C:g} l1_ratio={self.l1_ratio:g}" if self.penalised else "",
            "" if self.constraint == "none" else self.constraint,
            f"{len(self.X)}x{self.X.shape[1]}{' sparse' * self.sparse} {self.labels}",
            "" if self.sample_weight is None else "weighted",
            "" if self.intercept else "no intercept",
            *(self.notes or ["ordinary"]),
        ]
        return ", ".join(filter(None, parts))


def case(seed: int) -> Case:
    rng = np.random.default_rng(seed)
    made = replace(_further(rng) if seed // BLOCK % 2 else _plain(rng), seed=seed)
    return replace(made, solver=str(rng.choice(_solvers(made)))) if rng.random() < 0.25 else made


def _plain(rng: Generator) -> Case:
    model = _pick(rng, MODELS)
    penalty = "none"
    if model in ("hinge", "logistic", "squared_hinge"):
        penalty = _pick(rng, {"l2": 0.4, "l1": 0.22, "mixed": 0.13, "none": 0.25})
    labels = _pick(rng, _label_shares(model, penalty))
    kinds = _kinds(rng, {0: 0.1, 1: 0.65, 2: 0.25})
    wide = (penalty != "none" or model == "hard_margin") and rng.random() < 0.04
    intercept = rng.random() < 0.88

    while True:
        table = tables.table(rng, kinds, labels, wide, intercept)
        weights = _weights(rng, len(table.y))
        if len(set(table.y if weights is None else table.y[weights > 0])) > 1:
            break

    made = Case(
        table.X,
        table.y,
        model,
        *_strength(rng, penalty),
        sample_weight=weights,
        intercept=intercept,
        atoms=model in ("hinge", "logistic") and rng.random() < 0.135,
        sparse=rng.random() < 0.1,
        kinds=(kinds or ("ordinary",)) + ("wide",) * wide,
        labels=labels,
        notes=tuple(table.notes),
    )
    return _constrain(rng, made)


def _further(rng: Generator) -> Case:
    model, count = _pick(rng, FURTHER_MODELS)
    count += count > 2 and rng.random() < 0.3
    penalty = _pick(rng, {"l2": 0.3, "l1": 0.17, "mixed": 0.13, "none": 0.4})
    penalty = "none" if model in ("separator", "hard_margin") else penalty
    labels = _pick(rng, _label_shares(model, penalty))
    kinds = _kinds(rng, {0: 0.3, 1: 0.55, 2: 0.15})
    wide = penalty != "none" and count < 3 and rng.random() < 0.04
    intercept = rng.random() < 0.88
    target = "plain" if count or rng.random() < 0.2 else str(rng.choice(outcomes.TARGETS))
    offsets = "none" if count > 2 or (not count and rng.random() < 0.6) else str(rng.choice(outcomes.OFFSETS[1:]))
    power = {"poisson": 1.0, "gamma": 2.0, "tweedie": float(rng.choice([1.01, 1.2, 1.5, 1.5, 1.9]))}.get(model, 0.0)

    while True:
        table = tables.table(rng, kinds, "real", wide, intercept)
        if count:
            outcome = outcomes.classes(rng, table, count, labels, offsets)
        elif power:
            outcome = outcomes.amounts(rng, table, power, target, offsets, labels == "quasi")
        else:
            outcome = outcomes.real(rng, table, target, offsets)
        table, weights = outcome.table, _weights(rng, len(outcome.table.y))
        counted = table.y if weights is None else table.y[weights > 0]
        if len(set(counted)) >= count and (counted.any() or not power):
            break

    width = float(rng.choice([0.01, 0.3, 3]) * rng.choice([outcome.unit, outcome.unit, 1]))
    quantile = float(rng.choice([0.01, 0.1, 0.5, 0.75, 0.9, 0.999]))
    of_outcome = (f"{target} targets",) * (target != "plain") + (f"{offsets} offsets",) * (offsets != "none")
    made = Case(
        table.X,
        table.y,
        model,
        *_strength(rng, penalty),
        sample_weight=weights,
        intercept=intercept,
        parameter={"quantile": quantile, "huber": width, "insensitive": width}.get(model, power),
        offset=outcome.offset,
        scores=count if count > 2 else 1,
        sparse=rng.random() < 0.1,
        kinds=(kinds or ("ordinary",)) + ("wide",) * wide + of_outcome,
        labels=labels,
        notes=(*of_outcome, *table.notes),
    )
    return _constrain(rng, made, outcome.unit)


def _kinds(rng: Generator, counts: dict[int, float]) -> tuple[str, ...]:
    return tuple(rng.choice(tables.KINDS, _pick(rng, counts), replace=False, p=tables.SHARES).tolist())


def _weights(rng: Generator, height: int) -> np.ndarray | None:
    return rng.choice([0, 0.3, 1, 1, 2, 7], height) if rng.random() < 0.15 else None


def _strength(rng: Generator, penalty: str) -> tuple[float, float]:
    """C and l1_ratio."""
    C = math.inf if penalty == "none" else float(rng.choice([0.01, 0.1, 1, 1, 10, 100]))
    return C, {"l1": 1.0, "mixed": float(rng.choice([0.1, 0.5, 0.9]))}.get(penalty, 0.0)


def _pick(rng: Generator, shares: dict[Choice, float]) -> Choice:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _label_shares(model: str, penalty: str) -> dict[str, float]:
    if model in ("poisson", "tweedie"):
        return {"real": 0.7, "quasi": 0.3}
    if model in (*OF_RESIDUALS, *LOG_LINKS):
        return {"real": 1}
    if model in ("separator", "hard_margin"):
        return {"separable": 0.65, "noisy": 0.35}
    if model == "logistic" and penalty == "none":
        return {"noisy": 0.6, "separable": 0.2, "quasi": 0.2}
    return {"noisy": 0.9, "separable": 0.1}


def _constrain(rng: Generator, free: Case, score_unit: float = 1.0) -> Case:
    """Add a constraint that some w meets, at a size at which it often binds.

    Under a log link w = 0 meets it. Otherwise a far cell could put the least loss beyond any float.
    """
    kind, width, allows_zero = _pick(rng, CONSTRAINTS), free.width, free.model in LOG_LINKS
    unit = score_unit / free.spreads
    columns = rng.permutation(width)[: rng.integers(1, 4)].tolist()
    made = replace(free, constraint=kind)
    if kind == "sign":
        return replace(made, limits={j: (0.0, math.inf) if rng.random() < 0.5 else (-math.inf, 0.0) for j in columns})
    if kind == "bounds":
        shapes = np.array([(-0.5, 0.5), (0, 1), (0.2, 2), (-math.inf, 0.3), (-math.inf, -0.1), (-1, math.inf)])
        shapes = shapes[(shapes[:, 0] <= 0) & (shapes[:, 1] >= 0)] if allows_zero else shapes
        return replace(made, limits={j: tuple((unit[j] * rng.choice(shapes)).tolist()) for j in columns})
    if kind in ("inequality", "equality"):
        first, *others = rng.permutation(width)[: rng.integers(2, 5)]
        normal = np.zeros(width)
        normal[others] = rng.choice([1, -1, -1, 2, -0.3], len(others))
        if rng.random() < 0.5:  # Among standardised weights
            normal *= unit[first] / unit
        normal[first] = 1
        level = float(unit[first] * rng.choice([0, 0, 1, -0.5]))
        return replace(made, normal=normal, level=abs(level) * (kind == "inequality") if allows_zero else level)
    if kind == "norm":
        return replace(made, level=float(10 ** rng.uniform(-1, 1) * rng.choice([score_unit, np.median(unit)])))
    return made


def _solvers(made: Case) -> list[str]:
    """The named solvers that can take the program."""
    names = ["clarabel", "scs"]
    if made.model not in ("logistic", *LOG_LINKS) and made.constraint != "norm":
        names += ["highs", "osqp"]
        if made.model in ("hinge", "separator", "absolute", "quantile", "insensitive") and not made.ridge:
            names.append("scipy")
    if made.penalised and not made.lasso and made.constraint == "none" and not made.atoms:
        names.append("lbfgs")
    return names
