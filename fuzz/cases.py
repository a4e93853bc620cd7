"""`case(seed)`: a table, a program on it, and a solver, all as plain data."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from fuzz import tables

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
CONSTRAINTS = {"none": 0.5, "sign": 0.13, "bounds": 0.12, "inequality": 0.08, "equality": 0.07, "norm": 0.1}


@dataclass(frozen=True)
class Case:
    """Minimise ridge·½‖w‖² + lasso·‖w‖₁ + cost·Σ weightᵢ·lossᵢ, under at most one kind of constraint on w."""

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
            f"{self.model}{' in atoms' * self.atoms} by {self.solver}",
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
    model = _pick(rng, MODELS)
    penalty = "none"
    if model in ("hinge", "logistic", "squared_hinge"):
        penalty = _pick(rng, {"l2": 0.4, "l1": 0.22, "mixed": 0.13, "none": 0.25})
    labels = _pick(rng, _label_shares(model, penalty))
    count = _pick(rng, {0: 0.1, 1: 0.65, 2: 0.25})
    kinds = tuple(rng.choice(tables.KINDS, count, replace=False, p=tables.SHARES).tolist())
    wide = (penalty != "none" or model == "hard_margin") and rng.random() < 0.04
    intercept = rng.random() < 0.88

    while True:
        table = tables.table(rng, kinds, labels, wide, intercept)
        weights = rng.choice([0, 0.3, 1, 1, 2, 7], len(table.y)) if rng.random() < 0.15 else None
        if len(set(table.y if weights is None else table.y[weights > 0])) > 1:
            break

    made = Case(
        table.X,
        table.y,
        model,
        C=math.inf if penalty == "none" else float(rng.choice([0.01, 0.1, 1, 1, 10, 100])),
        l1_ratio={"l1": 1.0, "mixed": float(rng.choice([0.1, 0.5, 0.9]))}.get(penalty, 0.0),
        sample_weight=weights,
        intercept=intercept,
        atoms=model in ("hinge", "logistic") and rng.random() < 0.135,
        sparse=rng.random() < 0.1,
        seed=seed,
        kinds=(kinds or ("ordinary",)) + ("wide",) * wide,
        labels=labels,
        notes=tuple(table.notes),
    )
    made = _constrain(rng, made)
    return replace(made, solver=str(rng.choice(_solvers(made)))) if rng.random() < 0.25 else made


def spreads(X: np.ndarray) -> np.ndarray:
    """Each column's typical distance from its median, which a far cell does not change. It is 1 for a constant."""
    distances = np.abs(X - np.median(X, axis=0))
    typical = np.quantile(distances, 0.7, axis=0)
    return np.where(typical > 0, typical, 1.0)


def _pick(rng: Generator, shares: dict[Choice, float]) -> Choice:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _label_shares(model: str, penalty: str) -> dict[str, float]:
    if model == "squares":
        return {"real": 1}
    if model in ("separator", "hard_margin"):
        return {"separable": 0.65, "noisy": 0.35}
    if model == "logistic" and penalty == "none":
        return {"noisy": 0.6, "separable": 0.2, "quasi": 0.2}
    return {"noisy": 0.9, "separable": 0.1}


def _constrain(rng: Generator, free: Case) -> Case:
    """Add a constraint that some w meets, at a size at which it often binds."""
    kind, width = _pick(rng, CONSTRAINTS), free.X.shape[1]
    unit = 1 / spreads(free.X)
    columns = rng.permutation(width)[: rng.integers(1, 4)].tolist()
    made = replace(free, constraint=kind)
    if kind == "sign":
        return replace(made, limits={j: (0.0, math.inf) if rng.random() < 0.5 else (-math.inf, 0.0) for j in columns})
    if kind == "bounds":
        shapes = np.array([(-0.5, 0.5), (0, 1), (0.2, 2), (-math.inf, 0.3), (-math.inf, -0.1), (-1, math.inf)])
        return replace(made, limits={j: tuple((unit[j] * rng.choice(shapes)).tolist()) for j in columns})
    if kind in ("inequality", "equality"):
        first, *others = rng.permutation(width)[: rng.integers(2, 5)]
        normal = np.zeros(width)
        normal[others] = rng.choice([1, -1, -1, 2, -0.3], len(others))
        if rng.random() < 0.5:  # Among standardised weights
            normal *= unit[first] / unit
        normal[first] = 1
        return replace(made, normal=normal, level=float(unit[first] * rng.choice([0, 0, 1, -0.5])))
    if kind == "norm":
        return replace(made, level=float(10 ** rng.uniform(-1, 1) * rng.choice([1, np.median(unit)])))
    return made


def _solvers(made: Case) -> list[str]:
    """The named solvers that can take the program."""
    names = ["clarabel", "scs"]
    if made.model != "logistic" and made.constraint != "norm":
        names += ["highs", "osqp"]
        if made.model in ("hinge", "separator") and not made.ridge:
            names.append("scipy")
    if made.penalised and not made.lasso and made.constraint == "none" and not made.atoms:
        names.append("lbfgs")
    return names
