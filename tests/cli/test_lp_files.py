"""LP and MPS files: ours read by other tools, and theirs read by `declarative-learn lp`."""

import gzip
import re
import shutil
import subprocess

import cvxpy as cp
import highspy
import numpy as np
import pulp
import pytest
import scipy.optimize
from pytest import approx
from typer.testing import CliRunner

import declarative_learn as dl
from declarative_learn.cli import app, lp
from declarative_learn.solvers.backends import cbc

needs_glpsol = pytest.mark.skipif(not shutil.which("glpsol"), reason="GLPK's glpsol is not installed")


def mps(head="", rows="", columns="", rhs="", tail="", kind="L"):
    """3x with x <= 8, unless changed. With no additions, ROWS is on line 2 and ENDATA on line 9."""
    return (
        f"{head}NAME t\nROWS\n N cost\n {kind} cap\n{rows}COLUMNS\n x cost 3 cap 1\n{columns}"
        f"RHS\n rhs cap 8\n{rhs}{tail}ENDATA\n"
    )


def cplex(rows="c: x >= 1", objective="min\n 2 x", tail=""):
    """The first row is on line 4."""
    return f"{objective}\nst\n {rows}\n{tail}end\n"


MAX = "OBJSENSE MAX\n"
FIXED = """NAME          TWO WORDS
ROWS
 N  THE COST  $ in euros
 G  ROW 1
COLUMNS
    MY X      THE COST            2.
              ROW 1              .5    $ a remark
RHS
              ROW 1            1.D+1
ENDATA
"""


def saved(folder, text):
    path = folder / ("a.mps" if "ROWS" in text.upper() else "a.lp")
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


def optimum(path):
    model = lp.read_model(path)
    return model.sense * scipy.optimize.linprog(**model.arguments()).fun + model.constant


def run(path):
    return CliRunner().invoke(app, ["lp", str(path)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (mps("OBJSENSE MAXIMIZE\n"), 24),
        (mps("OBJNAME other\n", " N other\n", " x other -2\n"), -16),
        (cplex("c1: x - 4 >= 3"), 14),
        ("\ufeff" + cplex().replace("\n", "\r\n"), 2),
        (cplex("1e-13 x >= 1"), 2e13),
        (cplex("1e16 x >= 3e16"), 6),
        (cplex(tail="bounds\n x <= 1e25\n"), 2),
    ],
)
def test_the_command_solves_the_program_in_the_file(tmp_path, text, expected):
    result = run(saved(tmp_path, text))
    assert result.exit_code == 0 and float(re.search(r"objective +(\S+)", result.stdout)[1]) == approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (mps("OBJSENSE\n    MAX\n"), 24),
        (mps("objsense\nMaximise\n").lower(), 24),
        (mps(tail=MAX), 24),
        (mps("*SENSE:Minimize\n"), 0),
        (mps("*SENSE:Maximize\n" + MAX), 24),
        ("\ufeff" + mps(MAX + "* caf\udce9\n").replace("\n", "\r\n").replace(" ", "\t"), 24),
        (mps(MAX).replace("\n ", "\n"), 24),
        (mps(MAX, " N other\n", " x other -2\n", " rhs other 4\n"), 24),
        (mps("OBJNAME\n other\n", " N other\n", " x other -2\n", " rhs other 4 cost 9\n"), -20),
        (mps(rhs=" cost 5\n"), -5),
        (mps("* Format:     Free MPS\n", rhs=" rhs cost 5\n"), 5),
        (mps(tail="RANGES\n r cap -2\n"), 18),
        (mps(MAX, tail="RANGES\n r cap -2\n", kind="G"), 30),
        (mps(MAX, tail="RANGES\n r cap 2\n", kind="E"), 30),
        (mps(tail="RANGES\n r cap -2\n", kind="E"), 18),
        (mps(MAX, tail="BOUNDS\n UP b x -2\n MI b x\n"), -6),
        (mps(MAX, tail="BOUNDS\n MI x\nQUADOBJ\n"), 24),
        (mps(MAX, " L $c\n", " RHS cost 1 cap 1\n x $c 1\n", " rhs $c 2\n"), 12),
        (FIXED, 40),
        (cplex(objective="MAXIMISE\n 1 - 2x + 4 - x"), 2),
        (cplex(objective="min\n obj: 2 x\n\\* constant term = -5 *\\"), -3),
        (cplex(objective="min\n obj:"), 0),
        (cplex("c: 3 <= 1 + x + x <= 9"), 2),
        (cplex("c: 9 >= x - 1 >= 3"), 8),
        (cplex("3 =< x\n c: >= -1\n 0 <= 1\n x <= 5"), 6),
        (cplex("c: x >= 1; \\ a remark\n c: x /* another */ > 2"), 4),
        (cplex("end: gen + x[1,2] >= 3\n x - gen >= 0", tail="Bounds\n gen free\n x[1,2] <= 1\nbin\nsemi\n"), 4),
        (cplex("x >= -9", tail="bounds\n x free\n x >= -4\n"), -8),
        (cplex("x <= 9", "max\n x", "bounds\n -Inf <= x <= -1\n"), -1),
        ("min 2 x subject to c: x >= 3 d: x <= 4 end", 6),
    ],
)
def test_spellings(tmp_path, text, expected):
    assert optimum(saved(tmp_path, text)) == approx(expected)


def test_terms_cancel_as_decimals(tmp_path):
    assert "infeasible" in run(saved(tmp_path, cplex("0.1 x + 0.2 x - 0.3 x >= 1"))).stdout


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (mps("*SENSE:Maximize\n"), 1, "with_objsense=True"),
        (mps("OBJSENSE BEST\n"), 1, "MAX or MIN"),
        (mps("OBJSENSE\n"), 2, "no value"),
        (mps(MAX + "OBJSENSE MIN\n"), 2, "second value"),
        (mps("OBJNAME cap\n"), 1, "no N row"),
        (mps(rows=" G cap\n"), 5, "already a row"),
        (mps(columns=" x cap 1\n"), 7, "second entry"),
        (mps(columns=" y CAP 1\n"), 7, "no row 'CAP'"),
        (mps(columns=" y cap 1,5\n"), 7, "not a number"),
        (mps(columns=" y cap 1 cost\n"), 7, "pairs"),
        (mps(columns=" y cap 1e-400\n"), 7, "Rescale"),
        (mps(columns=" m 'MARKER' 'INTORG'\n y cap 1\n"), 8, "integer"),
        (mps(rhs=" rhs cap 9\n"), 9, "second value"),
        (mps(rhs=" two cap 9\n"), 9, "second RHS set"),
        (mps(tail="RANGES\n r cap 1\n s cap 2\n"), 11, "second RANGES set"),
        (mps(tail="BOUNDS\n UP a x 1\n LO b x 1\n"), 11, "second BOUNDS set"),
        (mps(tail="BOUNDS\n UP b x 1\n FR b x\n"), 11, "another upper bound"),
        (mps(tail="BOUNDS\n UP b x -1\n"), 10, "negative upper bound"),
        (mps(tail="BOUNDS\n UP b y 1\n"), 10, "no column 'y'"),
        (mps(tail="BOUNDS\n SC b x 1\n"), 10, "semi-continuous"),
        (mps(tail="BONDS\n UP b x 1\n"), 9, "starts no section"),
        (mps(tail="QCMATRIX cap\n x x 1\n"), 10, "quadratic"),
        (mps(tail="SOS\n S1 SOS s 1\n"), 10, "ordered sets"),
        (mps() + "BOUNDS\n", 10, "after ENDATA"),
        (FIXED.replace("1.D+1", "  ten"), 9, "not a number"),
        (cplex("x >= 2 y\n + z <= 3"), 4, "variables on the left"),
        (cplex("x >= y"), 4, "variables on the left"),
        (cplex("x y >= 1"), 4, "found 'y'"),
        (cplex("2(x + y) >= 1"), 4, "found '('"),
        (cplex("x/2 >= 1"), 4, "would be read as one variable"),
        (cplex("1,5x >= 1"), 4, "found ','"),
        (cplex("x\u2212y >= 1"), 4, "found '\u2212'"),
        (cplex("x + nan >= 1"), 4, "not a number"),
        (cplex("x >= inf"), 4, "infinite limit"),
        (cplex("1 <= x >= 2"), 4, "disagree"),
        (cplex("x + [ x^2 ] <= 1"), 4, "quadratic"),
        (cplex("b = 1 -> x >= 1"), 4, "found '-'"),
        (cplex("st + x >= 1"), 4, "out of place"),
        (cplex(tail="Bounds:\n x >= -5\n"), 5, "colon"),
        (cplex(tail="bounds\n x <= -1\n"), 6, "negative upper bound"),
        (cplex(tail="bounds\n x <= 3\n x free\n"), 7, "free and capped"),
        (cplex("x + bin >= 1", tail="general\n bin\n"), 6, "integer"),
        (cplex(tail="sos\n s: S1:: x:1\n"), 6, "ordered sets"),
        (cplex() + "bounds\n x >= 3\n", 6, "after End"),
        ("max: 3x;\nc: x <= 8;\n", 1, "CPLEX LP format"),
        (cplex("x <= 1e25", "max\n x"), 4, "counts as none"),
        (cplex("1e20 x <= 1e20\n x <= 5", "max\n x"), 4, "counts as none"),
    ],
)
def test_refusals_name_the_line(tmp_path, text, line, words):
    result = run(saved(tmp_path, text))
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"line {line}:" in result.stderr and words in result.stderr


@pytest.mark.parametrize("text", [mps(MAX, tail="BOUNDS\n UP b x 2\n"), cplex(tail="bounds\n x >= 12\n")])
def test_a_file_cut_anywhere_is_refused(tmp_path, text):
    path = saved(tmp_path, text)
    for end in range(1, len(text) - 1):
        path.write_text(text[:end])
        with pytest.raises(ValueError, match=r"line \d+"):
            lp.read_model(path)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.lp.gz", gzip.compress(cplex().encode())[:-9], "not a whole gzip file"),
        ("a.lp.gz", gzip.compress(b" " * 2000), "over 1,000 characters"),
        ("a.lp", cplex().encode("utf-16"), "not UTF-8"),
    ],
    ids=["cut", "large", "utf-16"],
)
def test_unreadable_bytes(tmp_path, monkeypatch, name, content, words):
    monkeypatch.setattr(lp, "_MOST_CHARACTERS", 1000)
    (tmp_path / name).write_bytes(content)
    result = run(tmp_path / name)
    assert result.exit_code == 2 and words in result.stderr


def test_what_pulp_writes(tmp_path):
    problem = pulp.LpProblem("plan", pulp.LpMaximize)
    problem += 3 * (x := problem.add_variable("x", 0))
    problem += x <= 8
    problem.writeLP(str(tmp_path / "a.lp"))
    problem.writeMPS(str(tmp_path / "a.mps"), with_objsense=True)
    problem.writeMPS(str(tmp_path / "comment.mps"))
    assert optimum(tmp_path / "a.lp") == optimum(tmp_path / "a.mps") == 24
    assert "line 1:" in run(tmp_path / "comment.mps").stderr


def highs_with(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    return highs


@pytest.mark.parametrize("name", ["b.lp", "b.mps"])
def test_what_highs_writes(tmp_path, name):
    highs_with(saved(tmp_path, mps(MAX, rhs=" rhs cost 5\n", tail="RANGES\n r cap 2\n", kind="E"))).writeModel(
        str(tmp_path / name)
    )
    assert optimum(tmp_path / name) == 25


@needs_glpsol
def test_what_glpk_writes(tmp_path):
    source = saved(tmp_path, mps(rhs=" rhs cost 5\n", tail="RANGES\n r cap 2\n"))
    outputs = ["--wlp", "b.lp", "--wmps", "fixed.mps", "--wfreemps", "free.mps"]
    subprocess.run(["glpsol", "--freemps", source, "--check", *outputs], cwd=tmp_path, check=True)
    assert [optimum(tmp_path / name) for name in outputs[1::2]] == [23] * 3


def by_highs(path):
    highs = highs_with(path)
    highs.run()
    return highs.getObjectiveValue()


def by_cbc(path):
    if not (command := cbc.executable()):
        pytest.skip("CBC is not installed")
    subprocess.run([command, path, "-solve", "-solution", path.with_suffix(".txt")], check=True)
    return float(re.match(r"Optimal - objective value (\S+)", path.with_suffix(".txt").read_text())[1])


def by_glpk(path):
    layout = "--lp" if path.suffix == ".lp" else "--freemps"
    subprocess.run(["glpsol", layout, path, "-o", path.with_suffix(".txt")], check=True)
    return float(re.search(r"obj = (\S+)", path.with_suffix(".txt").read_text())[1])


def by_pulp(path):
    _, problem = pulp.LpProblem.fromMPS(str(path))
    problem.solve(pulp.HiGHS(msg=False))
    return pulp.value(problem.objective)


@pytest.mark.parametrize(
    ("reader", "name", "sign"),
    [
        (by_highs, "p.lp", -1),
        (by_highs, "p.mps", -1),
        (by_cbc, "p.lp", -1),
        (by_cbc, "p.mps", 1),
        (by_pulp, "p.mps", 1),
        pytest.param(by_glpk, "p.lp", -1, marks=needs_glpsol),
        pytest.param(by_glpk, "p.mps", 1, marks=needs_glpsol),
    ],
)
def test_our_files_keep_integers_bounds_and_constant(tmp_path, reader, name, sign):
    p, whole, switch = dl.Program([[0.0], [1.0]], [0, 1]), cp.Variable(integer=True), cp.Variable(boolean=True)
    cost = whole + 10 * switch + p.w[0] + 100
    p.minimize(cost) if sign > 0 else p.maximize(-cost)
    p.subject_to(whole >= -3.5, switch >= 0.25, p.w >= -0.5)
    p.write(tmp_path / name)
    assert reader(tmp_path / name) == approx(sign * (-3 + 10 - 0.5 + 100))


@pytest.mark.parametrize("name", ["p.lp", "p.mps"])
def test_our_files_keep_cross_terms(tmp_path, name):
    p = dl.Program(np.eye(2), [0, 1])
    p.maximize(3 * cp.sum(p.w) - cp.quad_form(p.w, np.array([[2.0, 1], [1, 2]])))
    p.write(tmp_path / name)
    assert by_highs(tmp_path / name) == approx(1.5)


@pytest.mark.parametrize(
    "rows",
    [
        "2 <= x\n - x - y <= 10",
        *(
            f"{slip}\n x + y <= 9"
            for slip in ("x,y >= 2", "a(x + y) <= 8", "50%x >= 1", "x² >= 1", "x/2 >= 1", "x/y >= 1")
        ),
    ],
)
def test_a_slip_that_would_state_another_program_is_refused(rows, tmp_path):
    (path := tmp_path / "a.lp").write_text(cplex(rows), "utf-8")
    result = CliRunner().invoke(app, ["lp", str(path)])
    assert result.exit_code == 2 and "line 4" in result.stderr.lower()


def test_odd_names_that_are_no_slips(tmp_path):
    (path := tmp_path / "a.lp").write_text(cplex("km/h: x - m/s - x(1,2) >= 0\n m/s >= 2\n x(1,2) >= 1"))
    assert lp.report(path, "auto", None)[0]["objective"] == approx(6)
