"""What the architecture page claims of the code. import-linter holds the order of the packages."""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from support import noisy

import declarative_learn as dl

ROOT = Path(dl.__file__).parent


def files_with(pattern, among="**/*.py"):
    return {path.relative_to(ROOT).as_posix() for path in ROOT.glob(among) if re.search(pattern, path.read_text())}


def test_no_files_import_one_another_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter")
    graph = grimp.build_graph("declarative_learn", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, with the circle
    assert order.index("declarative_learn.common.errors") < order.index("declarative_learn.models.estimator.base")


def test_only_the_check_makes_a_status():
    assert files_with(r"(?<![\w\"])Solution\(|\bstatus=(Status|status)") - files_with("", "geometry/lp/*.py") == {
        "verify/verdict.py"
    }


def test_only_the_data_package_asks_where_rows_are():
    asking = files_with(r"is_dask|source_of|\.source\b|import dask")
    assert {path.split("/")[0] for path in asking} - {"cli"} == {"data"}


def test_only_the_losses_package_names_a_loss_class():
    names = "|".join(name for name, value in vars(dl.losses).items() if isinstance(value, type))
    assert not files_with(rf"import .*\b({names})\b") - files_with("", "losses/*.py")


def test_formulations_use_the_public_builder():
    assert files_with(r"\bp\.minimize", "models/*.py")
    assert not files_with(r"\b(p|primal|Program)\._", "models/*.py")


@pytest.mark.parametrize(
    "constraints", [dl.constraints.Sign(negative=[0, 1]), dl.constraints.Sign([0]), lambda p: p.w[0] + p.w[1] <= 0.1]
)
def test_a_constrained_fit_enters_few_files(constraints):
    entered, before = set(), sys.getprofile()
    model, table = dl.LogisticRegression(constraints=constraints), noisy(n=500)
    model.fit(*table)
    sys.setprofile(lambda frame, *_: entered.add(frame.f_code.co_filename))
    try:
        model.fit(*table)
    finally:
        sys.setprofile(before)
    assert 10 < sum(name.startswith(str(ROOT)) for name in entered) <= 35
