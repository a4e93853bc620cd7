"""A scorecard with two features and small whole points that makes the fewest training errors."""

from sklearn.datasets import load_iris

import declarative_learn as dl
from declarative_learn.constraints import IntegerWeights, MaxFeatures

X, y = (part[50:] for part in load_iris(return_X_y=True, as_frame=True))
card = dl.LinearClassifier(
    "zero_one", C=float("inf"), constraints={"short": MaxFeatures(2), "points": IntegerWeights(-3, 3)}
)
print(card.program(X, y))
card.fit(X, y)
for name, points in zip(X.columns, card.coef_[0], strict=True):
    if points:
        print(f"{points:+.0f} for each unit of {name}")
print(f"virginica above {-card.intercept_[0]:.2f}: {card.solution_.objective:.0f} errors, {card.solution_.status}")
