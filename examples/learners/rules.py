"""The best rule of each kind for a vote of three, and how examples shrink the set of rules that fit."""

from itertools import product

import pandas as pd

import declarative_learn as dl

X = pd.DataFrame(product([0, 1], repeat=4), columns=["fever", "cough", "rash", "ache"]).sample(frac=1, random_state=0)
y = X.fever + X.cough + X.ache >= 2

print(dl.RuleClassifier("m_of_n").program(X, y), end="\n\n")
for kind in ("conjunction", "disjunction", "m_of_n"):
    model = dl.RuleClassifier(kind).fit(X, y)
    print(f"{kind}: {model.rule_}, with {model.n_errors_:g} errors ({model.solution_.status})")
for n in (1, 2, 4, 8, 16):
    print(f"m-of-n rules that fit the first {n}: {len(dl.version_space(X[:n], y[:n], 'm_of_n'))}")
