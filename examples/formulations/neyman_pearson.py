"""Neyman-Pearson classification: miss as few positives as possible, with a cap on the rate of false alarms.

A row's hinge loss is at least 1 where it is wrong, so capping the negatives' mean loss caps their error rate.
"""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, level = dl.Program(scale(X), y == 0), 0.05  # 0 is malignant
positive, negative = p.y > 0, p.y < 0
p.minimize(p.loss("hinge", rows=positive) / positive.sum())
p.subject_to(p.loss("hinge", rows=negative) / negative.sum() <= level, name="false alarms")
p.subject_to(cp.norm(p.w) <= 1, name="capacity")
s = p.solve()
alarm = s.value(p.scores()) > 0
print(p)
print(f"{p.kind}, {s.status}: finds {alarm[positive].mean():.1%}, with {alarm[negative].mean():.1%} false alarms")
