"""The card as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from command_line import run
from pytest import approx
from sklearn.model_selection import cross_val_score

import declarative_learn as dl

# The odds are 1:3, 1:1, 3:1 and 9:1, so a point triples them.
CELLS = {(0, 0): (3, 1), (1, 0): (2, 2), (0, 1): (1, 3), (1, 1): (1, 9)}
ROWS = [
    (*cell, label)
    for cell, counts in CELLS.items()
    for label, n in zip(["no", "yes"], counts, strict=True)
    for _ in range(n)
]
TABLE = pd.DataFrame(ROWS, columns=["smokes", "<b>old", "ill"])
X, y = TABLE.iloc[:, :2], TABLE["ill"]
CARD = """Column  Points
<b>old      +2
smokes      +1

Total  Risk of yes
0            25.0%
1            50.0%
2            75.0%
3            90.0%"""


def test_it_prints_the_smallest_card_that_fits():
    model = dl.RiskScore().fit(X, y)
    assert str(model) == CARD and str(dl.RiskScore()) == "RiskScore()"
    assert model.scale_ == approx(np.log(3)) and model.coef_[0] == approx(model.scale_ * model.points_)


def test_it_is_saved_pickled_and_cross_validated(tmp_path):
    model = dl.RiskScore(2, 2, constraints=dl.constraints.Sign(["smokes"])).fit(X, y)
    dl.save(model, tmp_path / "card.json")
    for other in (dl.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(model))):
        assert str(other) == CARD and (other.predict_proba(X) == model.predict_proba(X)).all()
    assert cross_val_score(model, pd.concat([X] * 4), pd.concat([y] * 4), cv=2, scoring="roc_auc").min() > 0.7


def test_separated_rows_give_a_card_and_a_warning():
    with pytest.warns(UserWarning, match="separates"):
        model = dl.RiskScore().fit(X, both := X.sum(axis=1) == 2)
    assert model.solution_.status == "optimal" and (model.predict(X) == both).all()


@pytest.mark.parametrize("rule", [lambda p: p.b <= 0, lambda p: p.scores() <= 1, dl.constraints.MinRecall(0.9)])
def test_constraints_on_more_than_points_are_refused(rule):
    with pytest.raises(ValueError, match="only p.w, p.weight and p.used, and 'mine'"):
        dl.RiskScore(constraints={"mine": rule}).fit(X, y)


@pytest.mark.parametrize(
    ("model", "labels", "said"),
    [
        (dl.RiskScore(max_points=0), y, "max_points"),
        (dl.RiskScore(max_features=1.5), y, "max_features"),
        (dl.RiskScore(solver="highs"), y, 'solver="auto"'),
        (dl.RiskScore(), np.arange(len(y)) % 3, "OneVsRestClassifier"),
    ],
)
def test_bad_input(model, labels, said):
    with pytest.raises(ValueError, match=said):
        model.fit(X, labels)


def test_the_plot_shows_the_observed_shares():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = dl.plot.risk(dl.RiskScore().fit(X, y), X, y, ax=figure.add_subplot())
    assert ax.lines[0].get_ydata() == approx([0.25, 0.5, 0.75, 0.9]) == ax.collections[0].get_offsets().data[:, 1]


def test_the_command_line(tmp_path):
    TABLE.to_csv(data := tmp_path / "patients.csv", index=False)
    outputs = f"-o {tmp_path / 'card.json'} --report {tmp_path / 'card.html'}"
    assert CARD in run(f"fit {data} --model risk-score --max-features 2 --max-points 3 {outputs}").stdout
    assert "&lt;b&gt;old      +2" in (tmp_path / "card.html").read_text("utf-8")
    assert float(run(f"predict {tmp_path / 'card.json'} {data}").stdout.splitlines()[1].split(",")[-1]) == approx(0.25)
