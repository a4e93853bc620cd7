"""What an option may be set to. `--help` needs these, so nothing slow to import belongs here."""

from enum import StrEnum

PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar")
LOSSES = ["squared", "absolute", "poisson", "gamma", "epsilon-insensitive", "huber", "quantile", "tweedie"]


class Model(StrEnum):
    SEPARATOR = "separator"
    HARD_SVM = "hard-svm"
    SOFT_SVM = "soft-svm"
    LOGISTIC = "logistic"
    PERCEPTRON = "perceptron"
    REGRESSION = "regression"
    RISK_SCORE = "risk-score"


class Kernel(StrEnum):
    LINEAR = "linear"
    POLY = "poly"
    RBF = "rbf"
    SIGMOID = "sigmoid"


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    PARQUET = "parquet"
    XLSX = "xlsx"
    LIBSVM = "libsvm"


class Missing(StrEnum):
    REFUSE = "refuse"
    DROP = "drop"
    FILL = "fill"
    KEEP = "keep"  # as a level of its own


class Unseen(StrEnum):
    REFUSE = "refuse"
    IGNORE = "ignore"
