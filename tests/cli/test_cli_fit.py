"""fit, predict and separable, against scikit-learn and closed forms."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import facts, run
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression

import declarative_learn as dl

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "saved" / "v1"
RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {
        "id": [f"a{k}" for k in range(60)],
        "income": RANDOM.normal(3, 2, 60).round(2),
        "region": RANDOM.choice(["north", "south", "007"], 60),
    }
).assign(repaid=lambda loans: np.where(loans.income + RANDOM.normal(0, 2, 60) > 3, "yes", "no"))
ENCODED = pd.get_dummies(LOANS[["income", "region"]], prefix_sep="=", dtype=float)
REFERENCE = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(ENCODED, LOANS.repaid)
FIT = "fit loans.csv --drop id"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOANS.to_csv("loans.csv", index=False)


def predicted(arguments):
    return pd.read_csv(io.StringIO(run(f"predict {arguments}").stdout))


def write(name, text):
    Path(name).write_text(text, "utf-8")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv", "a.parquet", "a.xlsx"])
def test_each_format_gives_scikit_learns_model(name):
    if name.endswith("parquet"):
        LOANS.astype({"region": "category"}).to_parquet(name)
    elif name.endswith("xlsx"):
        LOANS.to_excel(name, index=False, startrow=2, startcol=1)
    else:
        LOANS.to_csv(name, index=False, sep="\t" if "tsv" in name else ",")
    weights = facts(f"fit {name} --drop id -o m.json")["weights"]
    assert weights == pytest.approx(dict(zip(ENCODED, REFERENCE.coef_[0], strict=True)), abs=1e-4)
    table = predicted(f"m.json {name}")
    assert table.prediction.tolist() == REFERENCE.predict(ENCODED).tolist()
    assert table.probability.to_numpy() == pytest.approx(REFERENCE.predict_proba(ENCODED)[:, 1], abs=1e-4)


def test_the_loaded_model_takes_either_columns_until_it_is_refitted():
    run(f"{FIT} -o m.json")
    model, expected = dl.load("m.json"), REFERENCE.predict(ENCODED).tolist()
    assert type(model) is dl.LogisticRegression
    assert model.predict(LOANS.iloc[:, ::-1]).tolist() == model.predict(ENCODED).tolist() == expected
    with pytest.raises(ValueError, match="'region'.*'west'"):
        model.predict(LOANS.assign(region="west"))
    with pytest.raises(ValueError, match="feature names"):
        model.fit(ENCODED, LOANS.repaid).predict(LOANS)


def test_signs_and_the_report_follow_the_positive_class():
    assert facts(f"{FIT} --nonnegative income")["weights"]["income"] > 0.1
    assert facts(f"{FIT} --nonnegative income --positive-class NO")["weights"]["income"] == 0
    run(f"{FIT} --positive-class no --nonpositive income -o m.json --report r.html")
    assert predicted("m.json loans.csv").prediction.tolist() == REFERENCE.predict(ENCODED).tolist()
    assert re.search("A positive score predicts &#x27;no&#x27;", Path("r.html").read_text("utf-8"))


def test_missing_values_and_unseen_categories():
    run(f"{FIT} -o m.json")
    write("new.csv", "region,income\n007,1\n007,?\n")
    assert "'income' has a missing value on line 3" in run("predict m.json new.csv", 2).stderr
    assert predicted("m.json new.csv --missing drop").score.isna().tolist() == [False, True]
    rows = pd.DataFrame([[1, 1, 0, 0], [LOANS.income.median(), 1, 0, 0], [1, 0, 0, 0]], columns=ENCODED.columns)
    expected = REFERENCE.decision_function(rows)
    assert predicted("m.json new.csv --missing fill").score.tolist() == pytest.approx(expected[:2], abs=1e-4)
    write("new.csv", "region,income\nwest,1\n")
    assert "'region' has an unseen category ('west') on line 2" in run("predict m.json new.csv", 2).stderr
    assert predicted("m.json new.csv --unseen ignore").score[0] == pytest.approx(expected[2], abs=1e-4)
    write("new.csv", "region,income\n,1\n")
    assert predicted("m.json new.csv --missing fill").score[0] == pytest.approx(expected[2], abs=1e-4)

    LOANS.assign(region=LOANS.region.mask(LOANS.index == 4)).to_csv("loans.csv", index=False)
    assert "'region' has a missing value on line 6" in run(FIT, 2).stderr
    assert "line 6" in run(f"{FIT} --missing drop").stderr
    assert facts(f"{FIT} --missing drop")["rows"] == 59
    assert "region=?" in facts(f"{FIT} --missing fill")["weights"]


def test_text_stays_text():
    write("odd.csv", "=1+1,<script>,a_b%$,y\n-2,@a,1,=1+1\n-1.5,-b,1,=1+1\n3,@a,0,<script>\n4,-b,0,<script>\n")
    run("fit odd.csv --model hard-svm -o m.json")
    lines = run("predict m.json odd.csv --keep =1+1 --keep <script> --keep a_b%$").stdout.splitlines()
    assert lines[0] == "'=1+1,<script>,a_b%$,prediction,score"
    assert lines[1].startswith("-2,'@a,1,'=1+1,1.")
    assert lines[4].startswith("4,'-b,0,<script>,-1.")
    assert facts("predict m.json odd.csv")["predictions"][0]["prediction"] == "=1+1"


def test_libsvm_keeps_its_index_base():
    write("zero.svm", "1 0:1\n-1 1:1\n1 2:1\n")
    write("one.svm", "1 1:1\n-1 2:1\n")
    write("new", "# narrower\n1 1:1\n")
    assert list(facts("fit zero.svm --model hard-svm -o zero.json")["weights"]) == ["0", "1", "2"]
    assert list(facts("fit one.svm --model hard-svm -o one.json")["weights"]) == ["1", "2"]
    assert predicted("zero.json new").score[0] == pytest.approx(-1)
    assert predicted("one.json new").score[0] == pytest.approx(1)
    assert "--first-index 0" in run("predict one.json zero.svm", 2).stderr
    assert predicted("one.json zero.svm --first-index 0").score.tolist() == pytest.approx([1, -1, 0], abs=1e-6)
    write("bad.svm", "1 1:1\n\n-1 2:x\n1 1:2\n")
    assert "Line 3" in run("fit bad.svm", 2).stderr


def test_models_saved_from_python():
    by_name, in_order = (dl.SoftMarginSVM().fit(X, LOANS.repaid) for X in (ENCODED, ENCODED.to_numpy()))
    dl.save(by_name, "named.json")
    dl.save(in_order, "plain.json")
    ENCODED.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    ENCODED.assign(y=LOANS.repaid).to_csv("plain.csv", index=False)
    expected = by_name.decision_function(ENCODED)
    assert predicted("named.json reversed.csv").score.to_numpy() == pytest.approx(expected)
    assert predicted("plain.json plain.csv --target y").score.to_numpy() == pytest.approx(expected)
    assert "exactly 4 columns" in run("predict plain.json plain.csv", 2).stderr


def test_verdicts_name_lines_and_have_their_own_exit_codes():
    write("tangled.csv", "u,v,y\n0,0,+\n2,2,+\n\n1,1,-\n5,0,-\n")
    conflict = facts("separable tangled.csv", 3)["conflict"]
    assert (conflict["lines"], conflict["point"]) == ([2, 3, 5], pytest.approx({"u": 1, "v": 1}))
    assert re.search("lines 2, 3 .* line 5 .*--model soft-svm", run("fit tangled.csv --model separator -o m", 3).stderr)
    assert not Path("m").exists()
    assert "unproven" in run("fit tangled.csv --model perceptron -o m", 1).stderr
    write("apart.csv", "x,y\n100,0\n104,1\n")
    plane = facts("separable apart.csv")
    assert (plane["margin"], plane["weights"]["x"], plane["intercept"]) == pytest.approx((2, 0.5, -51))
    assert "finite --C" in run("fit apart.csv --C inf", 4).stderr
    run("fit apart.csv --model hard-svm -o m.json")
    write("single.csv", "x\n106\n")
    assert predicted("m.json single.csv").score[0] == pytest.approx(2)
    write("single.csv", "x\n106,5\n")
    assert predicted("m.json single.csv --decimal ,").score[0] == pytest.approx(2.25)


def test_constraints_see_dropped_columns():
    write("rules.py", "print('hi')\ndef constraints(p):\n    return p.margins(p.row_data['id'] == 'a3') >= 9\n")
    assert facts(f"{FIT} --constraints rules.py -o m.json")["constraints"]["rules"]["binding"]
    assert abs(predicted("m.json loans.csv").score[3]) == pytest.approx(9)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("constraints = (", "SyntaxError"),
        ("\nimport no_such_module", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "line 1"),
        ("rules = []", "must define `constraints`"),
        ("\n\nconstraints = lambda p: p.weight('incme') >= 0", "line 3: Unknown column 'incme'"),
        ("constraints = [lambda p: p.w[0] ** 2 >= 1]", "convex"),
        ("constraints = [lambda: 1]", "TypeError"),
    ],
)
def test_a_mistake_in_constraints_gets_a_message(code, message):
    write("rules.py", code)
    assert message in run(f"{FIT} --constraints rules.py", 2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT} -o ./loans.csv", "would overwrite"),
        (f"{FIT} -o a --report a", "would overwrite"),
        ("predict m.json loans.csv -o m.json", "would overwrite"),
        ("compare loans.csv --report loans.csv", "would overwrite"),
        ("fit loans.csv", "Use --drop 'id'"),
        (f"{FIT} --model separator --C 2", "takes no --C"),
        (f"{FIT} --nonnegative region", "'region=north'"),
        (f"{FIT} --solver osqq", "'osqp'"),
        (f"{FIT} --format parquet", "cannot be read as Parquet"),
        ("predict loans.csv loans.csv", "not a saved model"),
    ],
)
def test_a_mistake_in_options_gets_a_message(command, message):
    before = Path("loans.csv").read_bytes()
    assert message in run(command, 2).stderr
    assert Path("loans.csv").read_bytes() == before


@pytest.mark.slow
def test_the_other_commands_give_json():
    write("small.lp", "Maximize\n obj: 2 x\nSubject To\n cap: x <= 3\nEnd\n")
    solved = facts("lp small.lp")
    assert (solved["objective"], solved["variables"]["x"]) == pytest.approx((6, 3))
    assert "clarabel" in [row["solver"] for row in facts("solvers")["solvers"]]
    write("rows.svm", "".join(f"{k % 2} 1:{k % 2 + k / 100} 2:{k % 3}\n" for k in range(12)))
    results = facts("compare rows.svm --time-limit 0.5 --report r.html")["results"]
    assert [row["accuracy"] for row in results if row["solver"] == "auto"] == [1, 1, 1, 1]
    assert "hard-svm" in Path("r.html").read_text("utf-8")


def test_a_header_of_two_lines_names_its_cure():
    write("two.csv", "Who,What,,\n" + Path("loans.csv").read_text())
    assert "--skip-rows 1" in run("fit two.csv", 2).stderr


def test_stored_models_keep_opening():
    """These files are never rewritten. Each is a hard-margin SVM whose plane is known in closed form."""
    write("new.csv", "colour,size\nRED,0\nblue,\n")
    table = predicted(f"'{STORED / 'command-line-table.json'}' new.csv --missing fill")
    assert (table.prediction.tolist(), table.score.tolist()) == (["bad", "good"], pytest.approx([1, -1 / 3]))
    write("new.svm", "1 1:2\n")
    assert predicted(f"'{STORED / 'command-line-libsvm.json'}' new.svm").score[0] == pytest.approx(-2)


@pytest.mark.slow
def test_adult_as_published(data_folder):
    train, test = (data_folder / "tabular" / "adult" / f"adult.{part}.gz" for part in ("data", "test"))
    assert facts(f"fit '{train}' --no-header -o m.json")["rows"] == 32_561
    result = facts(f"predict m.json '{test}' --no-header")
    truth = [line.split(", ")[-1].rstrip(".") for line in gzip.decompress(test.read_bytes()).decode().splitlines()[1:]]
    hits = [row["prediction"] == label for row, label in zip(result["predictions"], filter(None, truth), strict=True)]
    assert result["accuracy"] == np.mean(hits) > 0.85


def test_a1a_as_published(data_folder):
    train, test = data_folder / "libsvm" / "a1a", data_folder / "libsvm" / "a1a.t.gz"
    assert "--format libsvm" in run(f"fit '{train}'", 2).stderr
    run(f"fit '{train}' --format libsvm -o m.json")
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(*load_svmlight_file(train, n_features=123))
    expected = reference.decision_function(load_svmlight_file(str(test))[0])
    assert predicted(f"m.json '{test}'").score.to_numpy() == pytest.approx(expected, abs=1e-3)


def test_the_commands_in_the_docs_run():
    manual, readme = ((ROOT / name).read_text("utf-8") for name in ("docs/command-line.md", "README.md"))
    LOANS.drop(columns="repaid").to_csv("applicants.csv", index=False)
    pd.DataFrame({"age": LOANS.income, "log_years": -0.5, "claims": [0, 1, 2] * 20}).to_csv("policies.csv", index=False)
    write("rules.py", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    write("afiro.mps", "NAME small\nROWS\n N cost\n G low\nCOLUMNS\n x cost 1 low 1\nRHS\n rhs low 2\nENDATA\n")
    names = ["row.names", "sbp", "tobacco", "ldl", "adiposity", "typea", "obesity", "alcohol", "age"]
    heart = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 9)), columns=names)
    heart.assign(famhist=["Present", "Absent"] * 30, chd=[0, 0, 1] * 20).to_csv("saheart.csv", index=False)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", manual + readme, re.DOTALL)).replace("\\\n", " ")
    commands = re.findall(r"^declarative-learn ([^#\n]*)", blocks, re.MULTILINE)
    assert len(commands) >= 7
    for command in commands:
        run(command)
    assert len(pd.read_csv("predictions.csv")) == 60
    assert "<html" in Path("report.html").read_text("utf-8")


@pytest.mark.slow
def test_compare_all_adds_every_learner():
    found = facts("compare iris --positive-class setosa --all --time-limit 1 --report all.html")["results"]
    accuracy = {row["model"]: row["accuracy"] for row in found}
    others = ["zero-one", "scorecard", "tree", "structural-risk", "neighbors", "local", "network", "regression"]
    assert min(accuracy[name] for name in [*others, "rule: m_of_n", "neighbors: learned"]) > 0.85
    assert "rule: disjunction" in Path("all.html").read_text("utf-8")
