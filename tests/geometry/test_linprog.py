import gzip

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import declarative_learn as dl
from declarative_learn.cli import app
from declarative_learn.cli.lp import read_model
from declarative_learn.geometry.lp import certificates
from declarative_learn.geometry.lp.problem import read_program
from declarative_learn.solvers.backends.scaling import ConicSolver
from declarative_learn.solvers.newton.fast_path import FastPath

NETLIB = {
    "adlittle": 2.2549496316e05,
    "afiro": -4.6475314286e02,
    "blend": -3.0812149846e01,
    "boeing2": -3.1501872802e02,
    "israel": -8.9664482186e05,
    "kb2": -1.7499001299e03,
    "recipe": -2.6661600000e02,
    "sc105": -5.2202061212e01,
    "sc50a": -6.4575077059e01,
    "sc50b": -7.0000000000e01,
    "share2b": -4.1573224074e02,
    "stocfor1": -4.1131976219e04,
}
INFEASIBLE = ["bgprtr", "galenet", "itest2", "itest6", "klein1", "woodinfe"]
SOLVERS = ["auto", "clarabel", "highs", "scipy", "pulp", "scs", "osqp", "perceptron"]
FREE = (None, None)
SMALL = {"c": [-1, -2], "A_ub": [[1, 1], [0, 1]], "b_ub": [4, 3]}
CASES = [
    (SMALL, "optimal", -7),
    ({"c": [1, 2], "A_eq": [[1, 1], [2, 2]], "b_eq": [3, 6]}, "optimal", 3),
    ({"c": [1, 0], "A_ub": [[1, 1], [-1, -1]], "b_ub": [1, -1], "bounds": [FREE, (None, 5)]}, "optimal", -4),
    ({"c": [1, -1], "bounds": (-2, 3)}, "optimal", -5),
    ({"c": [0], "bounds": FREE}, "optimal", 0),
    ({"c": [-1]}, "unbounded", None),
    ({"c": [1], "A_ub": [[0]], "b_ub": [-1]}, "infeasible", None),
    ({"c": [-1, -1], "A_ub": [[1, -1], [-1, 1]], "b_ub": [-1, -1]}, "infeasible", None),  # and so is its dual
]


def assert_feasible(x, A_ub, b_ub, A_eq, b_eq, bounds, c):
    assert (A_ub @ x <= b_ub + 1e-7).all() and np.allclose(A_eq @ x, b_eq, rtol=0, atol=1e-7)
    assert (bounds[:, 0] <= x).all() and (x <= bounds[:, 1]).all()


@pytest.mark.parametrize("solver", ["auto", "perceptron"])
@pytest.mark.parametrize("name", NETLIB)
@pytest.mark.slow
def test_netlib(data_folder, name, solver):
    lp = read_model(data_folder / "lp" / "netlib" / f"{name}.mps").arguments()
    result = dl.linprog(**lp, solver=solver)
    assert result.success and result.fun == pytest.approx(NETLIB[name], rel=1e-7)
    assert_feasible(result.x, **lp)


@pytest.mark.parametrize("solver", ["auto", "perceptron"])
@pytest.mark.parametrize("name", INFEASIBLE)
def test_infeasible_collection(data_folder, name, solver):
    result = dl.linprog(**read_model(data_folder / "lp" / "infeasible" / f"{name}.mps").arguments(), solver=solver)
    assert (result.status, result.success, result.x, result.fun) == ("infeasible", False, None, None)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reaches_every_verdict(solver):
    for lp, status, fun in CASES:
        result = dl.linprog(**lp, solver=solver)
        assert (result.status, result.fun) == (status, pytest.approx(fun, abs=1e-7))


def random_lp(random):
    """Small whole numbers, so that ties, redundant rows and flat feasible sets are common."""

    def whole(*shape):
        return random.integers(-4, 5, shape) * (random.random(shape) < 0.75) * 1.0

    n, m, e = random.integers(1, 7), random.integers(8), random.integers(4) * random.integers(2)
    G, E, x = whole(m, n), whole(e, n), abs(whole(n))
    h, f = (G @ x + abs(whole(m)) * random.integers(2), E @ x) if random.random() < 0.7 else (whole(m), whole(e))
    if random.random() < 0.3:
        G, h, E, f = np.vstack([G, -G[:1]]), np.append(h, -h[:1]), np.vstack([E, E.sum(0)]), np.append(f, f.sum())
    kinds = [[(0, np.inf), (0, np.inf), (-np.inf, np.inf), (v - 2, v + 1), (-np.inf, v), (v, v), (0, v)] for v in x]
    return whole(n), G, h, E, f, np.array([each[random.integers(7)] for each in kinds])


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(["auto", "highs", "perceptron"]), st.sampled_from([0, 7]))
@pytest.mark.slow
def test_random_programs_agree_with_scipy_in_any_units(seed, solver, digits):
    random = np.random.default_rng(seed)
    c, G, h, E, f, bounds = random_lp(random)
    expected = scipy.optimize.linprog(c, G, h, E, f, bounds, options={"presolve": False})
    assume(expected.status != 4)
    u, g, e, k = (10 ** random.uniform(-digits, digits, size) for size in (len(c), len(h), len(f), None))
    scaled = c * u * k, G * u * g[:, None], h * g, sp.coo_matrix(E * u * e[:, None]), f * e, bounds / u[:, None]
    result = dl.linprog(*scaled, solver=solver)
    assert result.status == {0: "optimal", 2: "infeasible", 3: "unbounded"}[expected.status]
    if result.success:
        assert result.fun / k == pytest.approx(expected.fun, abs=1e-6)
        assert_feasible(result.x * u, G, h, E, f, bounds + [-1e-12, 1e-12], c)


@pytest.mark.parametrize(
    ("lp", "status", "fun"),
    [
        ({"c": [1, 1], "A_ub": [[1, 1], [-1, -1]], "b_ub": [1, -1 - 1e-6]}, "infeasible", None),
        ({"c": [1], "bounds": (1e9 + 0.01, 1e9)}, "infeasible", None),
        ({"c": [1, 1], "A_eq": [[1, 1], [1, 1]], "b_eq": [1e9, 1e9 + 1]}, "infeasible", None),
        ({"c": [-1, 0], "A_ub": [[1, -1], [-1, 1 + 2**-23]], "b_ub": [0, 1]}, "optimal", -(2**23)),
        ({"c": [-1, -2], "A_ub": [[1, 1], [1, 3], [1, 0]], "b_ub": [4, 6, 1e30]}, "optimal", -5),
        ({"c": [1, 1], "A_eq": [[1, 1], [1, 0], [0, 1]], "b_eq": [0.3, 0.1, 0.2]}, "optimal", 0.3),
    ],
)
def test_near_misses(lp, status, fun):
    result = dl.linprog(**lp)
    assert (result.status, result.fun) == (status, pytest.approx(fun))


def test_the_check_refuses_false_claims():
    lp, array = read_program(**SMALL, A_eq=None, b_eq=None, bounds=None), np.array
    assert certificates.is_feasible(lp, array([1.0, 3])) and not certificates.is_feasible(lp, array([1 + 1e-7, 3]))
    assert certificates.proves_optimal(lp, array([1.0, 3]), array([1.0, 1]))
    assert not certificates.proves_optimal(lp, array([1 - 1e-5, 3]), array([1.0, 1]))
    assert not certificates.proves_optimal(lp, array([4.0, 0]), array([1.0, 0]))  # no gap, but not a dual point
    assert not certificates.proves_infeasible(lp, array([-1.0, 0]))
    assert not certificates.is_descent_ray(lp, array([1e-20, 0]))
    clash = read_program([0, 0], [[1, -1], [-1, 1]], [0, -1], None, None, None)
    assert not certificates.is_feasible(clash, array([1e17, 1e17]))


def test_the_perceptron_calls_no_lp_solver(monkeypatch):
    monkeypatch.setattr(ConicSolver, "run", None)
    monkeypatch.setattr(FastPath, "run", None)
    monkeypatch.setattr("highspy.Highs.run", None)
    assert [dl.linprog(**lp, solver="perceptron").status for lp, _, _ in CASES] == [status for _, status, _ in CASES]


def test_solvers_are_given_only_points_to_separate(monkeypatch):
    seen, solve = [], dl.Program.solve
    monkeypatch.setattr(dl.Program, "solve", lambda p, *a, **k: seen.append(p) or solve(p, *a, **k))
    assert dl.linprog(**SMALL, solver="highs").nit == len(seen) > 0
    assert all(str(p) == str(dl.LinearSeparator(fit_intercept=False).program(p.X, p.y)) for p in seen)


@pytest.mark.parametrize("model", [dl.LinearSeparator(), dl.Perceptron(solver=dl.solvers.Perceptron(dilation=True))])
def test_any_separating_plane_maps_back(model):
    for lp, status, fun in CASES:
        points = dl.geometry.lp_as_separation(**lp)
        result = points.recover(model.fit(points.X, points.y).coef_)
        if status != "optimal" and result.status == "inaccurate":  # a ray was found, and feasibility is still open
            points = points.refined(model.coef_)
            result = points.recover(model.fit(points.X, points.y).coef_)
        assert (result.status, result.fun) == (status, pytest.approx(fun, abs=1e-7))
    with pytest.raises(ValueError, match="positive side"):
        points.recover(-model.coef_)


def test_limits_are_reported(data_folder):
    lp = read_model(data_folder / "lp" / "netlib" / "israel.mps").arguments()
    for options in ({"maxiter": 1}, {"time_limit": 1e-3}):
        assert dl.linprog(**lp, options=options, solver="perceptron").status in ("limit", "feasible")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": []}, "c is empty"),
        ({"c": [1, np.nan]}, "c contains NaN"),
        ({"c": [1j, 1]}, "real numbers"),
        ({"A_ub": [[1, 1], [1]]}, "A_ub must be an array"),
        ({"A_ub": [[1, 1, 1]] * 2}, "2 columns"),
        ({"b_ub": None}, "b_ub has 0 values"),
        ({"b_ub": [1e200, 1]}, "Rescale"),
        ({"bounds": [(0, 1)] * 3}, "bounds must be"),
        ({"integrality": [0, 1]}, "Integer"),
        ({"method": "perceptron"}, "solver="),
        ({"callback": print}, "callback"),
        ({"options": {"time_limit": -1}}, "time_limit"),
        ({"solver": "hihgs"}, "Did you mean 'highs'"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        dl.linprog(**{**SMALL, **change})


def test_dilation_separates_a_thin_margin_in_few_updates():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 5)), np.resize([1, -1], 200)
    X[:, 0] = X[:, 1] + 3 + 1e-7 * y
    model = dl.Perceptron(solver=dl.solvers.Perceptron(dilation=True)).fit(X, y)
    assert (y * model.decision_function(X)).min() == pytest.approx(1, abs=1e-5) and model.n_mistakes_ < 500


def test_dilation_stops_on_inseparable_data():
    p = dl.LinearSeparator().program([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert p.solve(dl.solvers.Perceptron(dilation=True)).status == "limit"
    assert p.solve(dl.solvers.Perceptron(dilation=True, max_iter=3)).iterations == 3


PLAN = (
    "Maximize\n obj: 3 tables + 2 chairs + 10\nSubject To\n wood: tables + chairs <= 4\nBounds\n tables <= 3\n{}End\n"
)


def run(path, *options):
    return CliRunner().invoke(app, ["lp", str(path), *options])


def test_command_honours_sense_and_constant(tmp_path):
    (tmp_path / "plan.lp").write_text(PLAN.format(""))
    (tmp_path / "plan.lp.gz").write_bytes(gzip.compress(PLAN.format("").encode()))
    for result in (run(tmp_path / "plan.lp"), run(tmp_path / "plan.lp.gz", "--solver", "perceptron")):
        lines = dict(line.split(maxsplit=1) for line in result.stdout.splitlines() if line)
        assert (result.exit_code, lines["status"]) == (0, "optimal")
        assert [float(lines[name]) for name in ("objective", "tables", "chairs")] == pytest.approx([21, 3, 1])
    assert run(tmp_path / "plan.lp", "--time-limit", "1e-9").exit_code == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lp", PLAN.format("General\n chairs\n"), "integer or semi-continuous variables ('chairs')"),
        ("a.lp", "Minimize\n obj: x + [ x^2 ] / 2\nSubject To\n r: x >= 1\nEnd\n", "quadratic"),
        ("a.lp", "", "No linear program"),
        ("a.mps", "not a program\n", "No linear program"),
        ("a.mps", "NAME\nROWS\n N o\nCOLUMNS\n café o 1\nRHS\nENDATA\n", "not UTF-8"),
        ("a.txt", PLAN.format(""), "must end in"),
        ("a.mps", None, "No such file"),
    ],
)
def test_command_refuses(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text, encoding="latin-1")
    result = run(tmp_path / name)
    assert result.exit_code == 2 and message in result.stderr


def test_a_huge_limit_is_no_limit_as_in_scipy():
    assert dl.linprog([-1], [[1]], [1e30])["status"] == "unbounded"
    assert dl.linprog([-1], [[1], [1]], [1e30, 2])["x"] == pytest.approx([2])
