"""The worst group's loss. The overall mean neglects a small group, so minimise the largest of the groups' means."""

import cvxpy as cp
import numpy as np

import declarative_learn as dl

rng, minority = np.random.default_rng(0), np.arange(600) < 120
y = rng.choice([-1, 1], 600)
X = np.column_stack([y, np.where(minority, -y, y)]) + rng.normal(size=(600, 2))  # column 1 misleads in the minority
p, t, groups = dl.Program(X, y), cp.Variable(name="t"), {"minority": minority, "majority": ~minority}
means = {name: p.loss("logistic", rows=rows) / rows.sum() for name, rows in groups.items()}
p.minimize(p.loss("logistic"))
usual = p.solve()
p.minimize(t)
for name, mean in means.items():
    p.subject_to(mean <= t, name=name)
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}. Against ordinary logistic regression,")
for name, mean in means.items():
    print(f"the {name}'s loss goes from {usual.value(mean):.3f} to {s.value(mean):.3f}")
