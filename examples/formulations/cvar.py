"""CVaR regression: minimise the mean of the worst tenth of the errors. At the optimum, α is where that tenth begins."""

import cvxpy as cp
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_diabetes(return_X_y=True)
p, beta = dl.Program(scale(X), target=y), 0.9
alpha = cp.Variable(name="alpha")
p.minimize(alpha + cp.mean(cp.pos(cp.abs(p.residuals()) - alpha)) / (1 - beta))
s = p.solve()
beyond = (abs(s.value(p.residuals())) > s.value(alpha) + 1e-4).mean()
print(p)
print(f"{p.kind}, {s.status}: CVaR {s.objective:.2f}, and {beyond:.1%} of errors exceed α = {s.value(alpha):.2f}")
