"""FasterRisk's best card for one file, as JSON. It needs NumPy 1, so this runs in an environment of its own."""

import contextlib
import json
import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
X, y = table[:, 1:], np.where(table[:, 0] > 0, 1.0, -1.0)
start = time.perf_counter()
with contextlib.redirect_stdout(sys.stderr):
    optimizer = RiskScoreOptimizer(X=X, y=y, k=5, lb=-5, ub=5, parent_size=10)
    optimizer.optimize()
seconds = time.perf_counter() - start
cards = zip(*optimizer.get_models(), strict=True)
loss = min(np.logaddexp(0, -y * (X @ points + b) / divisor).mean() for divisor, b, points in cards)
print(json.dumps({"seconds": seconds, "loss": loss}))
