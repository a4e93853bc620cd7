"""A scorecard with signs, monotone bins and a cap, tuned inside a Pipeline."""

import cvxpy as cp
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

import declarative_learn as dl
from declarative_learn.constraints import Monotone, Sign

X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
shape = ["mean texture", "mean smoothness", "mean compactness", "mean symmetry"]
bins = KBinsDiscretizer(5, encode="onehot-dense", strategy="kmeans")
columns = make_column_transformer((bins, ["mean radius"]), (StandardScaler(), shape), verbose_feature_names_out=False)
rules = {
    "risk factors": Sign(positive=shape),
    "larger is worse": Monotone("mean radius_*"),
    "shape counts for at most 3": lambda p: cp.sum(p.weight(shape)) <= 3,  # in standard deviations
}
pipeline = make_pipeline(columns, dl.LogisticRegression(constraints=rules)).set_output(transform="pandas")
search = GridSearchCV(pipeline, {"logisticregression__C": [0.1, 1, 10]}, cv=3).fit(X, benign == 0)
model = search.best_estimator_[-1]
print(f"C = {model.C}, accuracy {search.best_score_:.3f}")
print(dict(zip(model.feature_names_in_, model.coef_[0].round(2).tolist(), strict=True)))
print(model.solution_.constraint_table())
