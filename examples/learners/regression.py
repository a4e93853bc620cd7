"""Least squares in which no weight may be negative, and what that costs."""

from sklearn.datasets import load_diabetes

import declarative_learn as dl

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = dl.LinearRegression(constraints={"not negative": lambda p: p.w >= 0})
print(model.program(X, y))
model.fit(X, y)
print(f"{model.solution_.status}, using {', '.join(X.columns[model.coef_ > 0])}")
print(f"R² is {model.score(X, y):.3f}, against {dl.LinearRegression().fit(X, y).score(X, y):.3f} with free weights")
