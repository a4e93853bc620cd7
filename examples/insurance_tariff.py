"""A motor tariff: claims a year, by a Poisson model with exposure, in which an older band never pays more."""

import numpy as np
import pandas as pd

import declarative_learn as dl
from declarative_learn.constraints import Monotone

random = np.random.default_rng(0)
age, years = random.integers(20, 80, 2_000), random.uniform(0.1, 1, 2_000)
claims = random.poisson(years * (0.15 + 0.5 * np.exp((20 - age) / 10)))

X = pd.get_dummies(age // 10 * 10, prefix="age", drop_first=True).assign(log_years=np.log(years))
free = dl.LinearRegression("poisson", offset="log_years").fit(X, claims)
older_is_cheaper = Monotone("age_*", increasing=False, from_zero=True)
tariff = dl.LinearRegression("poisson", offset="log_years", constraints=older_is_cheaper).fit(X, claims)
print(f"{tariff.solution_.status}: {np.exp(tariff.intercept_):.2f} claims a year at age 20 to 29, and later that times")
print(pd.DataFrame({"free": np.exp(free.coef_), "monotone": np.exp(tariff.coef_)}, X.columns[:-1]).round(2))
