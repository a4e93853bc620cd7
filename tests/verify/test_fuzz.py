"""A sample of what `make fuzz` runs, and tests of its judge."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from awkward import COUNTS, GRADES, LONG, TIMES, TWINS, WAVE, X, powers_of_year, with_far_cell, y

from fuzz import dual, evaluate, exact, library, outcomes, tables
from fuzz.__main__ import main
from fuzz.cases import CONSTRAINTS, FURTHER_MODELS, MODELS, Case, case
from fuzz.exact import Exact
from fuzz.judge import PROOFS, Answer, judge
from fuzz.rows import interior_point, rows_of
from fuzz.truth import truth

SEEDS = [*range(20), 27, 28, 29, 30, 32, 33, 35, 41, 46, 53, 59, 61, 84, 116, 126, 128, 145, 225, 230, 238, 593]
FURTHER_SEEDS = [1003, 1004, 1013, 1020, 1046, 1083, 1093, 1096, 1125, 1128, 1135, 1163, 1217, 1358, 1366, 1535]


def honest(made):
    """The judge's own optimum in floats, as a solver would report it."""
    point = truth(made).witness.rounded()
    return answer_at(made, point, gap=1e-8)


def answer_at(made, point, gap=None):
    w, b = np.split(point, [made.width])
    return Answer("optimal", w, b, evaluate.objective(made, Exact.of(point)), gap)


def faults(made, answer):
    return " ".join(judge(made, answer).faults)


@pytest.mark.parametrize("seed", [*SEEDS, *(pytest.param(seed, marks=pytest.mark.slow) for seed in FURTHER_SEEDS)])
def test_no_status_is_false_and_auto_proves_its_answer(seed):
    made = case(seed)
    answer = library.answer(made)
    verdict = judge(made, answer)
    assert not verdict.faults, made.description
    assert verdict.decided
    assert verdict.confirmed is not False
    assert made.solver != "auto" or answer.status in PROOFS, f"{made.description}: {answer.message}"


def test_the_seeds_cover_every_kind():
    cases = [case(seed) for seed in SEEDS]
    auto = [made for made in cases if made.solver == "auto"]
    assert {kind for made in auto for kind in made.kinds} == {*tables.KINDS, "ordinary", "wide"}
    assert {made.model for made in auto} == set(MODELS)
    assert {made.constraint for made in auto} == set(CONSTRAINTS)
    assert {made.labels for made in cases} == {"noisy", "separable", "quasi", "real"}
    assert {made.solver for made in cases} == {"auto", "clarabel", "scs", "highs", "osqp", "scipy", "lbfgs"}
    for flags in zip(*((c.atoms, c.sparse, c.intercept, c.sample_weight is None) for c in cases), strict=True):
        assert set(flags) == {True, False}


def test_the_further_seeds_cover_every_model_and_outcome():
    auto = [made for made in map(case, FURTHER_SEEDS) if made.solver == "auto"]
    assert {(made.model, made.scores > 1) for made in auto} == {(model, count > 2) for model, count in FURTHER_MODELS}
    kinds = {f"{kind} targets" for kind in outcomes.TARGETS[1:]} | {f"{kind} offsets" for kind in outcomes.OFFSETS[1:]}
    assert kinds <= {kind for made in auto for kind in made.kinds}


def test_a_seed_fixes_its_case():
    first, second = case(35), case(35)
    assert first.description == second.description != case(36).description
    assert np.array_equal(first.X, second.X) and np.array_equal(first.y, second.y)


@pytest.mark.parametrize(
    ("made", "optimum"),
    [
        (Case(with_far_cell(1e10), y, "hinge", C=1), 67.634578),
        (Case(with_far_cell(1e12), y, "hinge", C=1, l1_ratio=1), 68.693223),
        (Case(with_far_cell(1e12), y, "logistic"), 60.559606),
        (Case(TIMES, y, "logistic", C=1), 98.479868),
        (Case(TIMES, y, "hinge", C=1, l1_ratio=1), 113.62313),
        (Case(powers_of_year(5), WAVE, "squares"), 0.01608483),
        (Case(TWINS, y, "logistic"), 72.732153),
    ],
)
def test_the_judge_brackets_known_optima(made, optimum):
    known = truth(made)
    assert known.attained
    assert known.upper == pytest.approx(optimum, rel=1e-5)
    assert known.upper * (1 - 1e-9) <= known.lower <= known.upper


@pytest.mark.parametrize(
    "made",
    [
        *(Case(with_far_cell(1e10), y, model, C=1) for model in ("hinge", "logistic", "squared_hinge")),
        Case(with_far_cell(1e10), y, "squares"),
        *(Case(X[:40], COUNTS[:40], model, parameter=0.3) for model in ("quantile", "huber", "insensitive")),
        Case(X[:40], COUNTS[:40], "tweedie", parameter=1.5, offset=X[40:80, 0]),
        *(Case(X[:40], GRADES[:40], model, C=1, scores=3) for model in ("hinge", "logistic")),
    ],
    ids=lambda made: made.family,
)
def test_the_judge_accepts_an_optimum_and_refuses_doctored_ones(made):
    good = honest(made)
    verdict = judge(made, good)
    assert not verdict.faults and verdict.matched and verdict.confirmed

    worse = answer_at(made, 1.01 * np.append(good.w, good.b))
    assert "exists" in faults(made, worse)
    assert "the objective is" in faults(made, replace(good, objective=good.objective * (1 - 1e-5)))
    assert "a feasible point exists" in faults(made, Answer("infeasible"))
    assert "there is a finite optimum" in faults(made, Answer("unbounded"))

    gap = 1 - good.objective / worse.objective
    assert not faults(made, replace(worse, status="feasible", gap=1.1 * gap))
    verdict = judge(made, replace(worse, status="feasible", gap=0.9 * gap))
    assert "implies a bound" in verdict.faults[0] and verdict.confirmed is False


@pytest.mark.parametrize(
    "rule",
    [
        {"constraint": "sign", "limits": {1: (0, math.inf)}},
        {"constraint": "bounds", "limits": {0: (-1, 1)}},
        {"constraint": "inequality", "normal": np.array([1.0, -1, 0]), "level": 1.0},
        {"constraint": "equality", "normal": np.array([1.0, -0.3, 2])},
        {"constraint": "norm", "level": 1.0},
    ],
)
def test_the_judge_refuses_a_point_that_breaks_a_constraint(rule):
    free = Case(X, y, "hinge", C=1)
    assert "breaks a constraint" in faults(replace(free, **rule), honest(free))
    assert not faults(replace(free, **rule), honest(replace(free, **rule)))


def test_the_judge_decides_hard_margins():
    separable, mixed = Case(TIMES, LONG, "separator"), Case(TIMES, y, "separator")
    assert "a feasible point exists" in faults(separable, Answer("infeasible"))
    assert not faults(separable, answer_at(separable, np.array([-2.0, 2, -101])))
    assert "breaks a constraint" in faults(separable, answer_at(separable, np.array([-2.0, 2, -101.001])))
    assert not faults(mixed, Answer("infeasible"))
    assert "no feasible point" in faults(mixed, Answer("unbounded"))


def test_the_judge_decides_separation():
    flag = (y > 0) & (np.arange(200) < 20)
    quasi = Case(np.column_stack([X, 2000 + flag]), y, "logistic")
    for made in (Case(TIMES, LONG, "logistic"), quasi):
        assert not faults(made, Answer("unbounded"))
        assert "no finite optimum" in faults(made, answer_at(made, np.zeros(made.X.shape[1] + 1)))
    held = replace(quasi, constraint="bounds", limits={3: (-math.inf, 5)})
    assert "there is a finite optimum" in faults(held, Answer("unbounded"))


def test_the_judge_decides_a_level_with_no_claims():
    level = np.arange(40) < 5
    some = Case(np.column_stack([X[:40], level]), COUNTS[:40] + level, "poisson", parameter=1)
    assert "there is a finite optimum" in faults(some, Answer("unbounded"))
    none = replace(some, y=some.y * ~level)
    assert "no finite optimum" in faults(none, answer_at(none, np.zeros(5)))


def test_a_dual_value_needs_exactly_feasible_multipliers():
    made = Case(np.ones((2, 1)), np.array([1.0, -1]), "hinge")
    rows = rows_of(made, interior_point(made))
    third = Fraction(1, 3)
    assert 0 <= 2 * third - dual.dual_value(rows, [third, third]).value < 1e-15
    assert dual.dual_value(rows, [third, third + Fraction(1, 10**40)]) is None
    assert dual.dual_value(rows, [Fraction(2), Fraction(2)]) is None


def test_exact_algebra_does_not_round():
    assert (Exact.of([[1e300, 0.1, -1e300]]) @ Exact.of([1, 1, 1])).fractions() == [Fraction(0.1)]
    assert exact.solve(Exact.of([[0, 3], [0.5, 1]]), Exact.of([1, 1])) == [Fraction(4, 3), Fraction(1, 3)]
    assert exact.solve(Exact.of([[1, 2], [2, 4]]), Exact.of([1, 1])) is None
    assert exact.independent_columns(Exact.of([[1, 2, 1], [1, 2, 1 + 2**-52]])) == [0, 2]


def test_the_runner_fails_on_a_false_status_an_unproved_one_or_an_exception(monkeypatch, capsys):
    def run(solve, *options):
        monkeypatch.setattr(library, "answer", lambda made, time_limit: solve(made))
        return main(["--seeds", "5", "--jobs", "0", *options]), capsys.readouterr().out

    code, printed = run(lambda made: Answer("infeasible"))
    assert code == 1 and "seed 5: FALSE infeasible" in printed and "false statuses: 1" in printed
    code, printed = run(lambda made: Answer("inaccurate", message="column 1 is at fault"))
    assert code == 1 and "UNPROVED inaccurate: column 1 is at fault" in printed
    code, printed = run(lambda made: 1 / 0)
    assert code == 1 and "EXCEPTION ZeroDivisionError" in printed
    assert run(lambda made: Answer("infeasible"), "--no-judge")[0] == 0
    assert run(honest)[0] == 0
