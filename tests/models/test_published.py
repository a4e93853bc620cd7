"""Figures from books and papers, on their own data."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import declarative_learn as dl
from declarative_learn.constraints import CovarianceBound, DemographicParity

# Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, 2nd edition: coefficient, standard error.
ESL_4_2 = {
    "intercept": (-4.130, 0.964),
    "sbp": (0.006, 0.006),
    "tobacco": (0.080, 0.026),
    "ldl": (0.185, 0.057),
    "famhist": (0.939, 0.225),
    "obesity": (-0.035, 0.029),
    "alcohol": (0.001, 0.004),
    "age": (0.043, 0.010),
}


ESL_4_3 = {
    "intercept": (-4.204, 0.498),
    "tobacco": (0.081, 0.026),
    "ldl": (0.168, 0.054),
    "famhist": (0.924, 0.223),
    "age": (0.044, 0.010),
}


@pytest.fixture
def heart(data_folder):
    table = pd.read_csv(data_folder / "tabular/saheart.csv")
    return table.assign(famhist=table["famhist"] == "Present")


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_esl_heart_disease_coefficients(heart, solver):
    model = dl.LogisticRegression(C=np.inf, solver=solver).fit(heart[list(ESL_4_2)[1:]], heart["chd"])
    assert [*model.intercept_, *model.coef_[0]] == approx(
        [coefficient for coefficient, _ in ESL_4_2.values()], abs=5e-4
    )
    assert model.solution_.objective == approx(241.587016, abs=1e-6)


def test_sonar_is_separable(data_folder):
    table = pd.read_csv(data_folder / "tabular/sonar.csv")
    model = dl.HardMarginSVM().fit(table.drop(columns="class"), table["class"])
    assert (model.margin_, len(model.support_)) == (approx(0.00108045, rel=1e-5), 59)


@pytest.mark.parametrize("name", ["ionosphere", "banknote"])
def test_inseparable_sets(data_folder, name):
    table = pd.read_csv(data_folder / f"tabular/{name}.csv")
    with pytest.raises(dl.InfeasibleError):
        dl.LinearSeparator().fit(table.drop(columns="class"), table["class"])


@pytest.mark.parametrize("book", [ESL_4_2, ESL_4_3])
def test_esl_standard_errors(heart, book):
    table = dl.LogisticRegression(C=np.inf).fit(heart[list(book)[1:]], heart["chd"]).coef_table()
    assert list(table.index) == list(book)
    assert table[["coef", "std_err"]].to_numpy() == approx(np.array(list(book.values())), abs=5e-4)


@pytest.fixture(scope="module")
def adult(data_folder):
    """Complete rows, 36 standardised features: (X, y, row_data) for training, then for testing."""
    read = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    parts = [pd.read_csv(data_folder / f"tabular/adult/adult.{name}.gz", **read).dropna() for name in ("data", "test")]
    table, n = pd.concat(parts), len(parts[0])
    columns = [
        table[[0, 4, 10, 11, 12]],
        pd.get_dummies(table[[1, 5, 6, 7]], drop_first=True),
        table[13] == "United-States",
    ]
    X = pd.concat(columns, axis=1).to_numpy(float)
    X = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0)
    y, facts = table[14].str.startswith(">").to_numpy(), pd.DataFrame({"sex": table[9], "race": table[8]})
    return [(X[rows], y[rows], facts.iloc[rows]) for rows in (slice(n), slice(n, None))]


@pytest.mark.parametrize(
    ("fraction", "log_loss", "accuracy", "women", "men"),
    [
        (1, 0.327556, 0.8473, 0.082, 0.260),
        (0.5, 0.339290, 0.8446, 0.110, 0.227),
        (0.1, 0.371649, 0.8347, 0.141, 0.197),
        (0, 0.382794, 0.8333, 0.145, 0.194),
    ],
)
@pytest.mark.slow
def test_covariance_bound_on_adult(adult, fraction, log_loss, accuracy, women, men):
    (X, y, facts), (X_test, y_test, test_facts) = adult
    # No one "Without-pay" earns over 50K, so with no penalty at all there is no finite optimum.
    model = dl.LogisticRegression(C=1e6, constraints=CovarianceBound("sex", fraction * 0.3813))
    model.fit(X, y, row_data=facts)
    assert model.solution_.objective / 1e6 / len(y) == approx(log_loss, abs=2e-5)
    assert model.score(X_test, y_test) == approx(accuracy, abs=5e-4)
    rates = test_facts.assign(positive=model.predict(X_test)).groupby("sex")["positive"].mean()
    assert rates.tolist() == approx([women, men], abs=2e-3)


@pytest.mark.slow
def test_demographic_parity_on_adult(adult):
    (X, y, facts), (X_test, y_test, _) = adult
    model = dl.LogisticRegression(constraints=DemographicParity("sex", 0.02)).fit(X, y, row_data=facts)
    assert np.ptp(facts.assign(positive=model.predict(X)).groupby("sex")["positive"].mean()) <= 0.02
    assert model.score(X_test, y_test) >= 0.827


# The rest are the textbooks' standard examples, with the values that statsmodels and scikit-learn give on them.


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_insurance_claims_with_exposure(data_folder, solver):
    table = pd.read_csv(data_folder / "regression/insurance.csv")
    X = pd.get_dummies(table[["District", "Group", "Age"]].astype(str), drop_first=True)
    model = dl.LinearRegression("poisson", offset="exposure", solver=solver, tol=1e-10)
    model.fit(X.assign(exposure=np.log(table["Holders"])), table["Claims"])
    assert (model.solution_.status, 2 * model.solution_.objective) == ("optimal", approx(51.42003, abs=5e-6))
    assert model.coef_table().loc["District_4", ["coef", "std_err"]].tolist() == approx([0.234205, 0.061673], abs=5e-7)


@pytest.mark.parametrize("solver", ["auto", "highs"])
@pytest.mark.parametrize(
    ("q", "intercept", "slope"), [(0.1, 110.14157, 0.401766), (0.5, 81.48225, 0.560181), (0.9, 67.35087, 0.686299)]
)
def test_engel_quantiles(data_folder, solver, q, intercept, slope):
    table = pd.read_csv(data_folder / "regression/engel.csv")
    model = dl.LinearRegression(dl.losses.Quantile(q), solver=solver).fit(table[["income"]], table["foodexp"])
    assert (model.intercept_, *model.coef_) == (approx(intercept, abs=5e-6), approx(slope, abs=5e-7))


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_stackloss_by_least_absolute_deviations(data_folder, solver):
    table = pd.read_csv(data_folder / "regression/stackloss.csv")
    model = dl.LinearRegression("absolute", solver=solver).fit(table.drop(columns="stack.loss"), table["stack.loss"])
    assert [model.intercept_, *model.coef_] == approx([-39.689855, 0.831884, 0.573913, -0.060870], abs=5e-7)


@pytest.mark.parametrize("solver", ["auto", "osqp"])
def test_prostate_by_least_squares(data_folder, solver):
    table = pd.read_csv(data_folder / "regression/prostate.csv")
    X, y, train = table.drop(columns=["lpsa", "train"]), table["lpsa"], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    model = dl.LinearRegression(solver=solver).fit(X[train], y[train])
    assert (model.intercept_, model.coef_[0]) == (approx(2.4649, abs=5e-5), approx(0.680, abs=5e-4))
    assert np.mean((model.predict(X[~train]) - y[~train]) ** 2) == approx(0.5213, abs=5e-5)


@pytest.mark.parametrize("solver", ["auto", pytest.param("clarabel", marks=pytest.mark.slow)])
def test_vowels_by_multinomial_regression(data_folder, solver):
    table = pd.read_csv(data_folder / "multiclass/vowel.csv")
    X, y, train = table.filter(like="x."), table["y"], table["is_train"] == 1
    model = dl.LogisticRegression(C=np.inf, solver=solver).fit(X[train], y[train])
    assert (model.solution_.status, model.solution_.objective) == ("optimal", approx(338.4989, abs=5e-5))
    assert [1 - model.score(X[rows], y[rows]) for rows in (train, ~train)] == approx([0.2235, 0.5130], abs=5e-5)
