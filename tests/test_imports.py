"""import-linter orders the packages. This keeps the files within them from importing one another in a circle."""

from graphlib import TopologicalSorter

import pytest


def test_no_files_import_one_another_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter")
    graph = grimp.build_graph("declarative_learn", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, with the circle
    assert order.index("declarative_learn.core.errors") < order.index("declarative_learn.models.base")
