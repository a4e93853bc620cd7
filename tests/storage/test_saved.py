"""`dl.save` and `dl.load`."""

import datetime
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from support import least_absolute_residuals, noisy

import declarative_learn as dl
from declarative_learn.constraints import Bounds, IntegerWeights, MaxFeatures, MinRecall, Monotone, Sign
from declarative_learn.storage.kinds import ESTIMATORS

STORED = sorted((Path(__file__).parents[1] / "saved").glob("v*/*.model.json"))
POINTS, SIGNS = noisy(n=24, d=2, noise=0)
X, Y = pd.DataFrame(POINTS, columns=["größe €", "<b>"]), np.where(SIGNS > 0, "yes", "no")
INSIDE = np.linalg.norm(POINTS, axis=1) < 1
READY_MADE = {"s": Sign("<b>"), "b": Bounds({"<b>": (None, np.inf)}), "m": Monotone(re.compile("."), increasing=False)}


def small(p):
    return p.w <= 5


CASES = {
    "separator": (dl.LinearSeparator(solver=dl.solvers.HiGHS(options={"presolve": "off"})), X, Y),
    "hard-svm": (dl.HardMarginSVM(), POINTS, SIGNS),
    "soft-svm": (dl.SoftMarginSVM(constraints=READY_MADE, class_weight={"yes": 2}), X, Y),
    "hand-written": (dl.SoftMarginSVM(constraints={"small": small, "sign": Sign("<b>")}), X, Y),
    "logistic": (dl.LogisticRegression(C=np.inf), X, INSIDE),
    "rate": (dl.LogisticRegression(constraints=MinRecall(0.9)), X, INSIDE),
    "linear": (dl.LinearClassifier("squared_hinge", l1_ratio=0.5), X.set_axis([("a", 1), ("a", 2)], axis=1), Y),
    "perceptron": (dl.Perceptron(), X, Y),
    "program": (dl.ProgramClassifier(lambda p: p.minimize(p.penalty() + p.loss("hinge"))), X, Y),
    "rbf": (dl.SoftMarginSVM(kernel="rbf"), X, INSIDE),
    "sparse-kernel": (dl.HardMarginSVM(kernel=2 * dl.kernels.Polynomial(2) + 1), sp.csr_array(POINTS), INSIDE),
    "precomputed": (dl.LogisticRegression(kernel="precomputed"), POINTS @ POINTS.T, Y),
    "circle": (dl.CircleClassifier(), X, INSIDE),
    "ellipse": (dl.EllipseClassifier(C=100), X, INSIDE),
    "scorecard": (dl.LinearClassifier("zero_one", np.inf, constraints=[MaxFeatures(1), IntegerWeights(-3, 3)]), X, Y),
    "risk-score": (dl.RiskScore(2, constraints=Sign("<b>")), X, INSIDE),
    "regression": (dl.LinearRegression(constraints=Sign("<b>")), X, POINTS[:, 0] ** 2),
    "quantile": (dl.LinearRegression(dl.losses.Quantile(0.9), 10), X, POINTS[:, 0] ** 2),
    "poisson": (dl.LinearRegression("poisson", offset="<b>"), X, np.arange(24) % 4),
    "program-regressor": (dl.ProgramRegressor(least_absolute_residuals), X, POINTS[:, 0] ** 2),
    "multinomial": (dl.LogisticRegression(), X, np.arange(24) % 3),
    "rule": (dl.RuleClassifier("m_of_n"), X > 0, Y),
    "tree": (dl.OptimalTree(), X, INSIDE),
    "structural-risk": (dl.StructuralRiskMinimizer([dl.OptimalTree(1), dl.SoftMarginSVM()]), X, Y),
    "neighbors": (dl.NeighborsClassifier(metric="learned"), X, INSIDE),
    "local": (dl.LocalClassifier(dl.SoftMarginSVM(), 8), X, INSIDE),
    "network": (dl.NeuralNetwork(n_restarts=2), X, INSIDE),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    dl.save(model, path)
    return dl.load(path)


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_is_the_saved_one(case, path):
    estimator, X, y = CASES[case]
    model = clone(estimator).fit(X, y)
    loaded, written = reloaded(model, path), path.read_bytes()
    assert type(loaded) is type(model)
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X), strict=True)
    if (solution := vars(model).get("solution_")) is not None:
        assert loaded.solution_.summary() == solution.summary()
        assert solution.b is None or loaded.solution_.constraint_table().equals(solution.constraint_table())
    assert vars(loaded).keys() == vars(model).keys()
    dl.save(loaded, path)
    assert path.read_bytes() == written
    json.loads(written, parse_constant=pytest.fail)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_stored_files_keep_opening(stored, path):
    """These files are never rewritten. Beside each stand some rows, and what the model said of them when saved."""
    then = json.loads(stored.with_name(stored.name.replace(".model.", ".rows.")).read_text("utf-8"))
    model = dl.load(stored)
    rows = pd.DataFrame(then["rows"], columns=model._columns) if model._columns else np.array(then["rows"])
    for each in (model, reloaded(model, path)):
        assert each.predict(rows).tolist() == pytest.approx(then["predictions"])
        if "scores" in then:
            assert each.decision_function(rows) == pytest.approx(then["scores"], abs=1e-12)
        if "objective" in then:
            assert (each.solution_.status, each.solution_.objective) == (then["status"], then["objective"])


def test_every_estimator_can_be_saved_and_has_a_stored_file():
    public = {name for name in dl.__all__ if hasattr(getattr(dl, name), "fit")}
    assert public == set(ESTIMATORS) == {type(dl.load(stored)).__name__ for stored in STORED}


@pytest.mark.parametrize(
    "classes",
    [
        np.array([0.5, 2.0], np.float32),
        np.array([b"a", b"\xff"]),
        np.array([0, "yes"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([2**63, 2**63 + 1], np.uint64),
    ],
    ids=str,
)
def test_labels_keep_their_type(classes, path):
    y = classes[(SIGNS > 0).astype(int)]
    np.testing.assert_array_equal(reloaded(dl.HardMarginSVM().fit(X, y), path).predict(X), y, strict=True)


def test_ready_made_constraints_and_standard_errors_come_back(path):
    model = dl.SoftMarginSVM(constraints=READY_MADE).fit(X, Y)
    assert reloaded(model, path).constraints == READY_MADE
    assert reloaded(model, path).fit(X, Y).coef_ == pytest.approx(model.coef_)
    model = dl.LogisticRegression(C=np.inf).fit(X, INSIDE)
    assert reloaded(model, path).coef_table().equals(model.coef_table())


@pytest.mark.parametrize("constraints", [small, [Sign("<b>"), small], {"cap": lambda p: p.w <= 5}])
def test_hand_written_constraints_must_be_set_again(constraints, path):
    model = dl.SoftMarginSVM(constraints=constraints).fit(X, Y)
    loaded = reloaded(model, path)
    for each in (loaded, clone(loaded)):
        with pytest.raises(ValueError, match=r"loaded from a file.*set_params\(constraints="):
            each.fit(X, Y)
    assert (loaded.predict(X) == model.predict(X)).all()
    assert loaded.set_params(constraints=constraints).fit(X, Y).coef_ == pytest.approx(model.coef_)


def test_a_hand_written_loss_must_be_set_again(path):
    class Mine(dl.losses.Squared):
        pass

    with pytest.raises(ValueError, match=r"'Mine'.*set_params\(loss="):
        reloaded(dl.LinearClassifier(Mine()).fit(X, Y), path).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "error", "cause"),
    [
        (lambda: dl.SoftMarginSVM(), NotFittedError, "not fitted"),
        (lambda: make_pipeline(dl.SoftMarginSVM()).fit(X, Y), ValueError, "Pipeline"),
        (lambda: dl.SoftMarginSVM(kernel=lambda A, B: A @ B.T).fit(X, Y), ValueError, "is Python code"),
    ],
)
def test_a_refused_save_leaves_the_file_alone(model, error, cause, path):
    path.write_text("mine")
    with pytest.raises(error, match=cause):
        dl.save(model(), path)
    assert path.read_text() == "mine"


def test_a_failed_write_leaves_the_file_alone(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_text("mine")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space.*model.json"):
        dl.save(dl.HardMarginSVM().fit(X, Y), path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"a": 1}', "not a saved model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer.*Upgrade"),
        (lambda text: text.replace('"yes"', '"yet"'), "checksum"),
        (lambda text: text.replace("HardMarginSVM", "os.system"), "checksum"),
    ],
)
def test_spoilt_files(spoil, cause, path):
    dl.save(dl.HardMarginSVM().fit(X, Y), path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=cause):
        dl.load(path)


def test_a_reformatted_file_loads(path):
    dl.save(dl.HardMarginSVM().fit(X, Y), path)
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert dl.load(path).score(X, Y) == 1


@pytest.mark.parametrize("case", ["soft-svm", "rbf", "precomputed", "circle", "tree", "structural-risk", "neighbors"])
def test_a_file_without_rows_predicts_the_same(case, path):
    estimator, X, y = CASES[case]
    model = clone(estimator).fit(X, y)
    dl.save(model, path)
    whole = path.read_bytes()
    dl.save(model, path, rows=False)
    loaded = dl.load(path)
    assert json.loads(path.read_bytes())["version"] == 1
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert loaded.solution_.constraint_table().equals(model.solution_.constraint_table())
    assert loaded.solution_.row_duals is None
    dl.save(model, path)
    assert path.read_bytes() == whole  # the model itself has lost nothing


@pytest.mark.parametrize(
    "model", [dl.SoftMarginSVM(), dl.HardMarginSVM(), dl.StructuralRiskMinimizer([dl.LogisticRegression()])], ids=str
)
def test_a_file_without_rows_does_not_grow_with_them(model, path):
    sizes = []
    for copies in (1, 20):
        dl.save(model.fit(np.tile(POINTS, (copies, 1)), np.tile(SIGNS, copies)), path, rows=False)
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] + 200


@pytest.mark.parametrize("name", ["v1/regression", "v1-targets/poisson"])
def test_a_regression_stored_without_standard_errors_says_to_refit(name):
    model = dl.load(Path(__file__).parents[1] / f"saved/{name}.model.json")
    with pytest.warns(UserWarning, match="Fit it again"):
        table = model.coef_table()
    assert table["coef"].tolist() == [model.intercept_, *model.coef_]
    assert table["std_err"].isna().all()


def test_stored_standard_errors_are_still_read():
    stored = dl.load(Path(__file__).parents[1] / "saved/v1/logistic.model.json").coef_table()
    pd.testing.assert_frame_equal(stored, dl.LogisticRegression(C=np.inf).fit(X, INSIDE).coef_table(), rtol=1e-4)
