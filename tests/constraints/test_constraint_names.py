"""Output says what "constraint_0" stands for."""

import pickle
from functools import partial

import pytest
from support import noisy

import declarative_learn as dl
from declarative_learn.constraints import Bounds, MinRecall, Sign
from declarative_learn.storage.decode import decoded
from declarative_learn.storage.encode import encoded

X, y = noisy(n=40)
SIGN, RECALL = "Sign(positive=[0])", "MinRecall(rate=0.1)"


def capped(p, most=9):
    return p.w <= most


@pytest.fixture(scope="module")
def model():
    return dl.SoftMarginSVM(constraints=[Sign([0]), MinRecall(0.1), partial(capped, most=8), lambda p: p.b <= 9]).fit(
        X, y
    )


@pytest.fixture(scope="module")
def error():
    with pytest.raises(dl.InfeasibleError) as caught:
        dl.SoftMarginSVM(constraints=[Sign([0]), capped, Bounds({0: (None, -1)})]).fit(X, y)
    return caught.value


def test_printouts(model):
    p = model.program(X, y)
    p.subject_to(Sign([1]), capped)
    p.subject_to(Sign([2]), name="mine")
    assert [line[line.rindex("  (") + 2 :] for line in str(p).splitlines()[3:]] == [
        f"(constraint_0)  {SIGN}",
        "(constraint_2)  capped",
        "(constraint_3)",
        "(constraint_4)  Sign(positive=[1]), capped",
        "(mine)",
        f"(constraint_1)  {RECALL}",
    ]
    assert rf"\text{{(constraint\_0)  {SIGN}}}" in p.to_latex()
    assert "Sign" not in str(dl.SoftMarginSVM(constraints=lambda p: p.w >= 0).program(X, y))


def test_long_or_odd_arguments_stay_one_line_of_text():
    p = dl.Program(X, y)
    p.subject_to(Sign([0, 1, 2] * 99))
    odd = partial(lambda p: p.w <= 1)
    odd.func.__name__ = "a\n\\input{x}"
    p.subject_to(odd)
    _, long, escaped = str(p).splitlines()
    assert long.endswith("...)") and len(long) < 150
    assert escaped.endswith(r"a\n\input{x}") and r"\input" not in p.to_latex()


def test_tables_and_summaries(model, tmp_path):
    dl.save(model, tmp_path / "model.json")
    for solution in (model.solution_, dl.load(tmp_path / "model.json").solution_):
        described = {"constraint_0": SIGN, "constraint_1": RECALL, "constraint_2": "capped", "constraint_3": ""}
        assert solution.constraint_table()["description"].to_dict() == described
        assert set(solution.slacks) == set(described)
        assert f"'constraint_1' ({RECALL}) does not bind" in solution.summary()
        assert RECALL in solution._repr_html_()
    assert "description" not in dl.SoftMarginSVM(constraints={"s": Sign([0])}).fit(X, y).solution_.constraint_table()


def test_conflicts(error):
    assert error.conflict.constraints == ["constraint_0", "constraint_2"]
    assert error.conflict.descriptions == {"constraint_0": SIGN, "constraint_2": "Bounds(limits={0: (None, -1)})"}
    assert f"'constraint_0' ({SIGN}: w[0] >= 0)" in str(error)


def test_what_was_stored_without_descriptions_loads(model, error):
    for record, field, default in [
        (error.conflict, "descriptions", None),
        (model.solution_._standings["constraint_0"], "description", ""),
    ]:
        node, old = encoded(record), pickle.loads(pickle.dumps(record))
        del node["fields"][field], vars(old)[field]
        assert getattr(decoded(node), field) == getattr(pickle.loads(pickle.dumps(old)), field) == default
    p = model.program(X, y)
    del p._descriptions
    assert "(constraint_0)\n" in str(p)
    assert p.solve().objective == pytest.approx(model.solution_.objective)
