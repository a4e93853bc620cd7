"""Figures from books and papers, on their own data."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import declarative_learn as dl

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
