"""The benchmark runs without the optional peers and the shared data."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_a_tiny_run_scores_both_sides_and_leaves_the_docs_alone(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules.update(glum=None, rehline=None)\n")
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}", "DECLARATIVE_LEARN_DATA": ""}
    page = (ROOT / "docs" / "performance.md").read_bytes()
    titles = ["Soft SVM, 200,000 x 100", "Logistic, a9a"]
    command = [sys.executable, ROOT / "benchmarks" / "run.py", "--shrink", "2000", *titles]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    header, svm, a9a = (line[2:-2].split(" | ") for line in printed.splitlines() if line.startswith("| "))
    svm = dict(zip(header, svm, strict=True))
    assert float(svm["Error / violation"].split(" / ")[0]) <= 1e-6
    assert float(svm["Its error / violation"].split(" / ")[0]) <= 1e-4
    assert svm["Beside"].startswith("LinearSVC")
    assert svm["Notes"] == "the peer penalises the intercept; rehline is not installed"
    assert a9a[-1].startswith("skipped")
    assert (ROOT / "docs" / "performance.md").read_bytes() == page
