"""The package loads its parts on first use."""

import subprocess
import sys

import pytest

from declarative_learn import losses
from declarative_learn.cli.choices import LOSSES
from declarative_learn.losses.base import OF_TARGETS


def printed(code):
    return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.slow
def test_help_loads_nothing_slow():
    code = """
import sys
from declarative_learn.cli import app
app(["fit", "--help"], standalone_mode=False)
print(set(sys.modules) & {"cvxpy", "sklearn", "pandas", "numba", "pyarrow", "pulp"} or "none")
"""
    text = printed(code)
    assert "Fit one model" in text
    assert text.endswith("none\n")


def test_help_lists_every_regression_loss():
    names = [*OF_TARGETS, *(getattr(losses, name).name for name in losses.__all__)]
    assert [name.replace("_", "-") for name in names] == LOSSES


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import cvxpy as cp, declarative_learn",
        "import declarative_learn, cvxpy as cp",
        "import declarative_learn, importlib.util; importlib.util.find_spec('cvxpy'); import cvxpy.atoms, cvxpy as cp",
        # Python 3.11 still takes a finder that has no `find_spec`, and later ones pass over it.
        "import sys, types, declarative_learn\n"
        "sys.meta_path.insert(1, types.SimpleNamespace(find_module=lambda *_: None)); import cvxpy as cp",
    ],
)
def test_a_bare_import_lets_cvxpy_solve_by_us(imports):
    code = f"""
{imports}
x = cp.Variable()
print(round(cp.Problem(cp.Minimize(cp.square(x)), [x >= 3]).solve(method="declarative_learn"), 5))
"""
    assert printed(code) == "9.0\n"
