"""Three demands that cannot all hold: find them, and loosen by the least amount."""

import cvxpy as cp
from sklearn.datasets import load_wine

import declarative_learn as dl
from declarative_learn.constraints import Bounds

X, cultivar = load_wine(return_X_y=True, as_frame=True)
rules = {
    "alcohol matters": Bounds({"alcohol": (1, None)}),
    "ash matters": Bounds({"ash": (1, None)}),
    "budget": lambda p: cp.sum(p.weight(["alcohol", "ash"])) <= 1.5,
    "hue is capped": Bounds({"hue": (-1, 1)}),
}
try:
    dl.SoftMarginSVM(constraints=rules).fit(X, cultivar == 0)
except dl.InfeasibleError as error:
    print(error)
    shortfall = sum(error.conflict.relaxation.values())

# These three are in the same units, so any one of them can take the whole relaxation.
rules["budget"] = lambda p: cp.sum(p.weight(["alcohol", "ash"])) <= 1.5 + shortfall
print(dl.SoftMarginSVM(constraints=rules).fit(X, cultivar == 0).solution_.constraint_table())
