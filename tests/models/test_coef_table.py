"""`coef_table` for regression and for three or more classes, against the textbook formulas on repeated rows."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression, TweedieRegressor

import declarative_learn as dl
from declarative_learn.constraints import Bounds, Sign
from declarative_learn.losses import Huber, Quantile, Tweedie

N, random = 120, np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(N, 3)) * [3, 1, 0.1] + [5, 0, 1], columns=list("abc"))
MEANS, REPEATS = np.exp(0.1 * X["a"] + 0.3 * X["b"]).to_numpy(), random.integers(0, 4, N)
AMOUNTS, COUNTS = random.gamma(4, MEANS / 4), random.poisson(MEANS)
LABELS = np.array(list("pqrs"))[np.argmax(np.outer(X["b"], [0, 1, -1, 0.5]) + random.gumbel(size=(N, 4)), axis=1)]
ROWS = np.repeat(np.arange(N), REPEATS)


def with_ones(frame, intercept=True):
    return np.column_stack([np.ones(len(frame)), frame])[:, 1 - intercept :]


def least_squares_errors(Z, y):
    squares = np.linalg.lstsq(Z, y)[1].item()
    return np.sqrt(squares / (len(Z) - Z.shape[1]) * np.linalg.inv(Z.T @ Z).diagonal())


def test_a_straight_line_matches_scipy():
    line = stats.linregress(X["a"].iloc[ROWS], AMOUNTS[ROWS])
    table = dl.LinearRegression().fit(X[["a"]], AMOUNTS, REPEATS).coef_table(0.9)
    low, high = stats.t.interval(0.9, len(ROWS) - 2, line.slope, line.stderr)
    expected = {"coef": line.slope, "std_err": line.stderr, "t": line.slope / line.stderr, "p": line.pvalue}
    assert table.loc["a"].to_dict() == approx(expected | {"ci_low": low, "ci_high": high}, rel=1e-6, abs=0)
    assert table.loc["intercept", "std_err"] == approx(line.intercept_stderr)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("intercept", [True, False])
def test_an_offset_has_no_line(intercept, solver):
    table = dl.LinearRegression(offset="b", fit_intercept=intercept, solver=solver).fit(X, AMOUNTS).coef_table()
    assert list(table.index) == ["intercept", "a", "c"][1 - intercept :]
    expected = least_squares_errors(with_ones(X[["a", "c"]], intercept), AMOUNTS - X["b"])
    assert table["std_err"].to_numpy() == approx(expected)


@pytest.mark.parametrize(
    ("loss", "power", "y"),
    [("poisson", 1, COUNTS), (Tweedie(1), 1, COUNTS), (Tweedie(1.5), 1.5, COUNTS * AMOUNTS), ("gamma", 2, AMOUNTS)],
)
def test_log_links_use_fishers_information_and_pearsons_dispersion(loss, power, y):
    Z, repeated = with_ones(X)[ROWS], y[ROWS]
    peer = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-10).fit(Z[:, 1:], repeated)
    means = peer.predict(Z[:, 1:])
    dispersion = 1 if loss == "poisson" else np.sum((repeated - means) ** 2 / means**power) / (len(Z) - 4)
    errors = np.sqrt(dispersion * np.linalg.inv(Z.T * means ** (2 - power) @ Z).diagonal())
    table = dl.LinearRegression(loss).fit(X, y, REPEATS).coef_table()
    assert table["std_err"].to_numpy() == approx(errors, rel=1e-5)
    assert table["z"].to_numpy() == approx(np.append(peer.intercept_, peer.coef_) / errors, rel=1e-4)


@pytest.mark.parametrize("size", [1e-8, 1, 1e8])
def test_a_fixed_weight_is_an_offset_and_costs_no_degree_of_freedom(size):
    limits = Bounds({"a": (0.1 * size, 0.1 * size), "b": (-9 * size, 9 * size)})
    errors = dl.LinearRegression(constraints=limits).fit(X, AMOUNTS * size).coef_table()["std_err"] / size
    expected = least_squares_errors(with_ones(X[["b", "c"]]), AMOUNTS - 0.1 * X["a"])
    assert errors.to_numpy() == approx(np.insert(expected, 1, np.nan), nan_ok=True)


@pytest.mark.parametrize(
    ("model", "frame", "reason"),
    [
        (dl.LinearRegression(Quantile(0.9)), X, "not computed for the loss 'quantile'"),
        (dl.LinearRegression(Huber(1), C=1), X, "not computed for the loss 'huber'"),
        (dl.LinearRegression("gamma", C=1), X, "penalty"),
        (dl.LinearRegression(constraints={"falls": Sign(negative="b")}), X, "'falls' binds"),
        (dl.LinearRegression(constraints={"exact": lambda p: p.residuals([0]) == 0}), X, "'exact' binds"),
        (dl.LinearRegression(), X.assign(d=2 * X["a"]), "collinear"),
        (dl.LinearRegression("gamma"), X.assign(d=1.0), "collinear"),
        (dl.LinearRegression(), X[:4], "more rows than coefficients"),
        (dl.LinearRegression(), X[:3], "fewer rows than coefficients"),
    ],
)
def test_invalid_statistics_are_withheld(model, frame, reason):
    with pytest.warns(UserWarning, match=reason):
        table = model.fit(frame, AMOUNTS[: len(frame)]).coef_table()
    assert reason in table.attrs["note"]
    assert table["coef"].tolist() == [model.intercept_, *model.coef_]
    assert table.drop(columns="coef").isna().all(axis=None)


def contrasts_by_hand(frame, labels, intercept=True):
    peer = LogisticRegression(C=1e12, fit_intercept=intercept, solver="newton-cg", tol=1e-10).fit(frame, labels)
    Z, weights = with_ones(frame, intercept), np.column_stack([peer.intercept_, peer.coef_])[:, 1 - intercept :]
    chances = peer.predict_proba(frame)[:, 1:]
    information = sum(np.kron(np.diag(q) - np.outer(q, q), np.outer(z, z)) for q, z in zip(chances, Z, strict=True))
    return np.column_stack([(weights[1:] - weights[0]).ravel(), np.sqrt(np.linalg.inv(information).diagonal())])


@pytest.mark.parametrize(("intercept", "form"), [(True, pd.DataFrame), (False, sp.csr_array)])
def test_classes_are_contrasted_with_the_first(intercept, form):
    table = dl.LogisticRegression(np.inf, fit_intercept=intercept).fit(form(X), LABELS, REPEATS).coef_table()
    names = ["intercept", *"abc"] if intercept else range(3)
    assert list(table.index) == [(label, name) for label in "qrs" for name in names]
    expected = contrasts_by_hand(X.iloc[ROWS], LABELS[ROWS], intercept)
    assert table[["coef", "std_err"]].to_numpy() == approx(expected, rel=1e-4)


def test_equalities_among_classes():
    def errors(constraints):
        return dl.LogisticRegression(np.inf, constraints=constraints).fit(X, LABELS).coef_table()["std_err"]

    without_a = errors(lambda p: p.weight("a") == 0)
    assert without_a[:, "a"].isna().all()
    assert without_a.dropna().to_numpy() == approx(contrasts_by_hand(X[["b", "c"]], LABELS)[:, 1], rel=1e-4)
    # Fixing one class's weights only chooses the shift.
    assert errors(lambda p: p.w[:, 2] == 0).to_numpy() == approx(contrasts_by_hand(X, LABELS)[:, 1], rel=1e-4)
    with pytest.warns(UserWarning, match="'rises' binds"):
        assert errors({"rises": Sign("b", of_class="r")}).isna().all()


@pytest.mark.parametrize("loss", ["squared", "gamma"])
def test_on_dask(loss):
    model, given = dl.LinearRegression(loss, offset=1), (X.to_numpy(), AMOUNTS, REPEATS)
    expected = model.fit(*given).coef_table()
    found = model.fit(*(da.from_array(each, (60, 3)[: each.ndim]) for each in given)).coef_table()
    assert found["std_err"].to_numpy() == approx(expected["std_err"].to_numpy(), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (dl.LinearRegression(), AMOUNTS),
        (dl.LinearRegression("poisson", offset="c"), COUNTS),
        (dl.LogisticRegression(np.inf), LABELS),
    ],
)
def test_the_table_is_saved_with_the_model(model, y, tmp_path):
    table = model.fit(X, y).coef_table()
    dl.save(model, tmp_path / "model.json", rows=False)
    assert table.notna().all(axis=None)
    assert dl.load(tmp_path / "model.json").coef_table().equals(table)
    assert pickle.loads(pickle.dumps(model)).coef_table().equals(table)
