"""Faults put into scaling, compiling and a solver's answer. The check must refuse what each of them spoils."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from support import BY_HAND, by_hand, noisy

import declarative_learn as dl
from declarative_learn.compile.lower import _Lowering
from declarative_learn.compile.problem import Lowered
from declarative_learn.data.design import Design

POINTS, LABELS = noisy(n=150, d=3)
TABLE = POINTS * [1, 10, 0.1] + [2, -30, 1]
RULES = {
    "none": lambda w: [],
    "linear": lambda w: [cp.sum(w) <= 1.5],
    "cone": lambda w: [cp.norm(w) <= 0.3],
}
PROGRAMS = [(loss, rule) for loss in ("hinge", "logistic", "squares") for rule in RULES]


def stated(loss, rule):
    constraints = None if rule == "none" else lambda p: RULES[rule](p.w)
    if loss == "squares":
        return dl.LinearRegression(constraints=constraints).program(TABLE, LABELS * 1.0)
    return dl.LinearClassifier(loss, constraints=constraints).program(TABLE, LABELS)


def true_optimum(loss, rule):
    def state(w, b, m):
        cost = cp.sum_squares(m - 1) if loss == "squares" else cp.sum_squares(w) / 2 + cp.sum(BY_HAND[loss](m))
        return cost, RULES[rule](w)

    return by_hand(TABLE, LABELS, state)[0].value


def wrap(monkeypatch, owner, name, spoil):
    """`spoil(self, result)` takes the place of the method's result."""
    sound = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self, *args, **options: spoil(self, sound(self, *args, **options)))


def wrong_centre(monkeypatch):
    """Solvers see columns from which too little has been taken off."""

    def spoil(design, _):
        design.X = design.raw + 0.05 * design.scale

    wrap(monkeypatch, Design, "_hold", spoil)


def wrong_cells(monkeypatch):
    """Solvers see a table in which two columns are a little mixed."""

    def spoil(design, _):
        design.X = design.raw + 0.03 * design.raw[:, [1, 0, 0]] * [1, 0, 0]

    wrap(monkeypatch, Design, "_hold", spoil)


def wrong_scale(monkeypatch):
    wrap(monkeypatch, Lowered, "to_stated", lambda _, own: own * 0.98)


def wrong_objective(monkeypatch):
    def spoil(lowered):
        conic = sound(lowered)
        return replace(conic, c=conic.c + 3.0 * (np.arange(conic.size) == 0))

    sound = Lowered._standard_conic._compute
    monkeypatch.setattr(Lowered, "_standard_conic", property(spoil))


@pytest.mark.parametrize(("loss", "rule"), PROGRAMS)
def test_the_programs_are_optimal_without_a_fault(loss, rule):
    s = stated(loss, rule).solve("clarabel")
    assert (s.status, s.objective) == ("optimal", approx(true_optimum(loss, rule)))


@pytest.mark.parametrize("fault", [wrong_centre, wrong_cells, wrong_scale, wrong_objective])
@pytest.mark.parametrize(("loss", "rule"), PROGRAMS)
@pytest.mark.slow
def test_a_fault_on_the_way_to_a_solver_is_refused(loss, rule, fault, monkeypatch):
    expected = true_optimum(loss, rule)
    fault(monkeypatch)
    named = stated(loss, rule).solve("clarabel")
    assert named.status == "inaccurate"
    assert named.gap is None or named.objective * (1 - named.gap) <= expected * (1 + 1e-9)
    s = stated(loss, rule).solve()  # may find a route that the fault does not touch
    assert s.status == "inaccurate" or (s.status, s.objective) == ("optimal", approx(expected))


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("factor", [0.9, 1.1])
@pytest.mark.parametrize("rule", ["linear", "cone"])
def test_a_constraint_compiled_too_tight_or_too_loose_is_refused(rule, factor, solver, monkeypatch):
    def spoil(_, lowered):
        return replace(lowered, conic=replace(lowered.conic, b=lowered.conic.b * factor))

    wrap(monkeypatch, _Lowering, "lowered", spoil)
    assert stated("logistic", rule).solve(solver).status == "inaccurate"


@dataclass(frozen=True)
class Doctored(dl.solvers.Clarabel):
    noise: float = 0.0
    shift: float = 0.0

    def run(self, program, settings):
        found, random = super().run(program, settings), np.random.default_rng(0)
        x, z = found.x.copy(), found.z * np.exp(self.noise * random.standard_normal(len(found.z)))
        x[TABLE.shape[1]] += self.shift  # the intercept, which no constraint uses
        return replace(found, x=x, z=z)


@pytest.mark.parametrize("noise", [0.0, 1e-3, 3.0])
@pytest.mark.parametrize(("loss", "rule"), PROGRAMS)
def test_no_multipliers_prove_a_point_that_is_not_optimal(loss, rule, noise):
    s = stated(loss, rule).solve(Doctored(noise=noise, shift=0.3))
    assert s.status == "inaccurate"
    assert s.objective * (1 - s.gap) <= true_optimum(loss, rule) * (1 + 1e-9) < s.objective
