"""Equal approval rates for two groups, under cross-validation. The group is not a feature. Simulated data."""

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_predict

import declarative_learn as dl
from declarative_learn.constraints import DemographicParity

random = np.random.default_rng(0)
people = pd.DataFrame({"region": random.choice(["north", "south"], 3000)})
north = people["region"] == "north"
X = pd.DataFrame(random.standard_normal((3000, 3)), columns=["income", "savings", "rent"])
X["income"] += north
X["rent"] += 2 * north
repaid = X["income"] + X["savings"] + random.logistic(scale=0.5, size=3000) > 0.5

for name, rule in {"free": None, "fair": DemographicParity("region", max_gap=0.02)}.items():
    model = dl.LogisticRegression(constraints=rule)
    approved = pd.Series(cross_val_predict(model, X, repaid, cv=3, params={"row_data": people}))
    rates = approved.groupby(people["region"]).mean().round(3).to_dict()
    print(f"{name}: held-out accuracy {(approved == repaid).mean():.3f}, approval rates {rates}")
