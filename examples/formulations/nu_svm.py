"""The ν-SVM. At most a share ν of the rows fall short of the margin ρ, and at least that share are support vectors."""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, nu = dl.Program(scale(X), y), 0.2
xi, rho = cp.Variable(len(y), name="xi"), cp.Variable(name="rho")
p.minimize(0.5 * cp.sum_squares(p.w) - nu * rho + cp.sum(xi) / len(y))
p.subject_to(p.margins() >= rho - xi, name="margins")
p.subject_to(xi >= 0, name="slacks")
p.subject_to(rho >= 0, name="width")
s = p.solve()
short, support = (s.value(xi) > 1e-6).mean(), (s.duals["margins"] > 1e-6).mean()
print(p)
print(f"{p.kind}, {s.status}: {short:.3f} fall short <= ν = {nu} <= {support:.3f} are support vectors")
