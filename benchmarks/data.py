"""The data that the benchmarks run on. Each loader returns (X, y), with y in {-1, +1}."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")


class Absent(Exception):
    """A data set or a peer is not on this machine."""


def _shared(name):
    folder = os.environ.get("DECLARATIVE_LEARN_DATA")
    if not folder or not Path(folder, name).exists():
        raise Absent(f"DECLARATIVE_LEARN_DATA names no folder that holds {name}")
    return Path(folder, name)


def _signs(positive):
    return np.where(positive, 1.0, -1.0)


def _dense(table):
    return np.ascontiguousarray(table, dtype=float)


def synthetic(n_rows, n_columns, noise=True):
    """Gaussian columns, each correlated 0.7 with the one before; true scores have standard deviation 3."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, n_columns))
    for start in range(0, n_rows, 10_000):
        block = X[start : start + 10_000]
        for j in range(1, n_columns):
            block[:, j] = 0.7 * block[:, j - 1] + np.sqrt(1 - 0.7**2) * block[:, j]
    scores = X @ random.standard_normal(n_columns)
    scores = 3 * scores / scores.std() + 0.5
    return X, np.where(scores + noise * random.logistic(size=n_rows) > 0, 1.0, -1.0)


def a9a():
    """32,561 x 123, sparse."""
    X, y = load_svmlight_file(_shared("libsvm/a9a.gz"), n_features=123)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # as LIBLINEAR requires
    return X, y


def magic():
    """19,020 x 10, raw."""
    table = pd.read_csv(_shared("tabular/magic04.csv.gz"))
    return _dense(table.drop(columns="class")), _signs(table["class"] == "g")


def standardised_magic():
    X, y = magic()
    return scale(X), y


def skin():
    """245,057 x 3, raw. Only a fifth of the rows are distinct."""
    table = pd.read_csv(_shared("tabular/skin.csv.gz"))
    return _dense(table.drop(columns="class")), _signs(table["class"] == 1)


def spambase():
    """4,601 x 57, raw."""
    table = pd.read_csv(_shared("tabular/spambase.csv.gz"))
    return _dense(table.drop(columns=["test", "spam"])), _signs(table["spam"] == 1)


def adult():
    """The 30,162 complete training rows, with 36 standardised features."""
    table = pd.read_csv(_shared("tabular/adult/adult.data.gz"), header=None, skipinitialspace=True, na_values="?")
    table = table.dropna()
    numbers = table[[0, 4, 10, 11, 12]]  # age, education-num, capital-gain, capital-loss, hours-per-week
    dummies = pd.get_dummies(table[[1, 5, 6, 7]], drop_first=True)  # workclass, marital, occupation, relationship
    X = _dense(pd.concat([numbers, dummies, table[13] == "United-States"], axis=1))
    return scale(X), _signs(table[14] == ">50K")


def fashion_mnist(positive=0):
    """60,000 x 784, pixels / 255: one class (0 is T-shirts) against the rest."""
    if not FASHION_FOLDER.exists():
        raise Absent("Debian's dataset-fashion-mnist is not installed")
    pixels = gzip.decompress((FASHION_FOLDER / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION_FOLDER / "train-labels-idx1-ubyte.gz").read_bytes())
    X = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784) / 255
    return X, _signs(np.frombuffer(labels, np.uint8, offset=8) == positive)


def mnist_5k():
    """5,000 x 784, pixels / 255: even digits against odd."""
    table = pd.read_csv(_shared("images/mnist_5k.csv.gz"), header=None).to_numpy()
    return _dense(table[:, :-1] / 255), _signs(table[:, -1] % 2 == 0)


def reuters_r8():
    """The 5,485 training stories as sparse TF-IDF of words and pairs: "earn" against the rest."""
    with gzip.open(_shared("text/r8-train-all-terms.txt.gz"), "rt") as lines:
        topics, stories = zip(*(line.split("\t", 1) for line in lines), strict=True)
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(stories)
    X.sort_indices()
    return X, _signs(np.array(topics) == "earn")
