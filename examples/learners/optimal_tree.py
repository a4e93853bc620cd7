"""The depth-3 tree with the fewest errors on the iris data, beside the greedy one."""

from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import declarative_learn as dl

X, y = load_iris(return_X_y=True, as_frame=True)
tree = dl.OptimalTree(max_depth=3).fit(X, y)
greedy = DecisionTreeClassifier(criterion="entropy", max_depth=3, random_state=0).fit(X, y)

print(tree, tree.solution_.message, sep="\n\n")
print(f"{tree.n_errors_:g} errors ({tree.solution_.status}); the greedy tree makes {(greedy.predict(X) != y).sum()}.")

# fit searches. The same problem can be stated as an integer program, which a solver can finish on a few rows.
few, stump = (X[::10], y[::10]), dl.OptimalTree(max_depth=1)
program = stump.program(*few)
print(f"\n{program}\n")
print(
    f"At depth 1 on 15 rows: {program.solve().objective:g} errors by solver, {stump.fit(*few).n_errors_:g} by search."
)
