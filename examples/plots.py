"""A soft-margin SVM with and without a constraint, drawn side by side into boundary.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import declarative_learn as dl

rng = np.random.default_rng(3)
y = np.repeat(["defaulted", "repaid"], 30)
X = pd.DataFrame(rng.normal(0, 0.8, (60, 2)) + np.where(y[:, None] == "repaid", [5.4, 3.8], [3, 2.6]))
X.columns = ["income", "debt"]

models = {
    "SoftMarginSVM()": dl.SoftMarginSVM(),
    'with p.weight("debt") <= 0': dl.SoftMarginSVM(constraints=lambda p: p.weight("debt") <= 0),
}
figure, axes = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    dl.plot.decision_boundary(model.fit(X, y), X, y, ax=ax).set_title(title, pad=44, family="monospace")
    print(f"{title}: weights {model.coef_[0].round(2)}, {len(model.support_)} support vectors")
figure.savefig("boundary.png", dpi=110)
plt.close(figure)
