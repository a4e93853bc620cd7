"""How long the command takes to start, beside importing CVXPY."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import data
import numpy as np
from results import Result, Row, Side
from timing import once

COMMANDS = [Path(sys.executable).with_name("declarative-learn"), "--help"], [sys.executable, "-c", "import cvxpy"]


def _help(X, y, options):
    calls = [partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL) for command in COMMANDS]
    ours, theirs = np.median([[once(call)[0] for call in calls] for _ in range(5)], axis=0)
    return Result(Side("ours", ours), None, 1 / 1.3, Side("import cvxpy", theirs), note="the median of 5 new processes")


ROWS = [Row("declarative-learn --help", partial(data.synthetic, 100, 2), _help)]
