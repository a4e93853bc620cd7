"""The data that the benchmarks run on. Each loader returns (X, y). With two classes, y is -1 or +1."""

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


def banknote():
    table = pd.read_csv(_shared("tabular/banknote.csv"))
    return _dense(table.drop(columns="class")), _signs(table["class"] == 1)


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


def reuters_topics():
    """The 5,485 training stories as sparse TF-IDF of words and pairs, and their eight topics."""
    with gzip.open(_shared("text/r8-train-all-terms.txt.gz"), "rt") as lines:
        topics, stories = zip(*(line.split("\t", 1) for line in lines), strict=True)
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(stories)
    X.sort_indices()
    return X, np.array(topics)


def reviews():
    texts = [gzip.decompress(_shared(f"text/rt-polarity.{kind}.gz").read_bytes()) for kind in ("neg", "pos")]
    against, in_favour = (text.decode("latin-1").strip().split("\n") for text in texts)
    return TfidfVectorizer().fit_transform(against + in_favour), np.repeat([-1.0, 1.0], [len(against), len(in_favour)])


def reuters_r8():
    """The topic "earn" against the rest."""
    X, topics = reuters_topics()
    return X, _signs(topics == "earn")


def synthetic_targets(n_rows, n_columns, counts=False):
    """The synthetic columns. True scores have standard deviation 1, and the noise has heavy tails or is Poisson's."""
    X, random = synthetic(n_rows, n_columns)[0], np.random.default_rng(1)
    scores = X @ random.standard_normal(n_columns)
    scores /= scores.std()
    return X, random.poisson(np.exp(scores)).astype(float) if counts else scores + random.standard_t(3, n_rows)


def motor_claims():
    """163,212 policies and their claim counts: raw numbers, dummy columns, and last the log of the exposure."""
    table = pd.read_csv(_shared("regression/bemtpl97.csv.gz"))
    levels = table[["coverage", "sex", "fuel", "use"]].assign(region=table["postcode"] // 1000).astype(str)
    parts = table[["ageph", "bm", "power", "agec", "fleet"]], pd.get_dummies(levels, drop_first=True)
    return _dense(pd.concat([*parts, np.log(table["expo"])], axis=1)), table["nclaims"].to_numpy(float)


def diamonds():
    """53,940 x 23, raw numbers and dummy columns, and the logarithm of the price."""
    table = pd.read_csv(_shared("regression/diamonds.csv.gz"))
    return _dense(pd.get_dummies(table.drop(columns="price"), drop_first=True)), np.log(table["price"].to_numpy())


def letter():
    """20,000 x 16, standardised, in 26 classes."""
    table = pd.read_csv(_shared("multiclass/letter.csv.gz"))
    return scale(_dense(table.drop(columns="lettr"))), table["lettr"].to_numpy(str)


def satellite():
    """6,435 x 36, standardised, in 6 classes."""
    table = pd.read_csv(_shared("multiclass/satellite.csv.gz"))
    return scale(_dense(table.drop(columns="classes"))), table["classes"].to_numpy(str)


def risk_scores(name):
    """X, labels of -1 and +1, and the file's path."""
    table = pd.read_csv(path := _shared(f"risk_scores/{name}.csv.gz"))
    return _dense(table.iloc[:, 1:]), _signs(table.iloc[:, 0] > 0), path


def raw_credit():
    """4,454 x 13, with text and missing values. y is whether the loan was good."""
    table = pd.read_csv(_shared("tabular/credit.csv.gz"))
    return table.drop(columns="Status"), table["Status"] == "good"


def raw_diamonds():
    """53,940 x 9, with three columns of text. y is the logarithm of the price."""
    table = pd.read_csv(_shared("regression/diamonds.csv.gz"))
    return table.drop(columns="price"), np.log(table["price"])


def raw_synthetic(n_rows):
    """16 skewed numbers, each with 2% missing and a rising effect, and 4 columns of text with 8 values."""
    random, columns, scores = np.random.default_rng(0), {}, np.zeros(n_rows)
    for j in range(16):
        values = random.standard_normal(n_rows)
        columns[f"number {j}"] = np.where(random.random(n_rows) < 0.02, np.nan, np.exp(values))
        scores += random.uniform(0.1, 1) * np.tanh(values)
    for j in range(4):
        codes = random.integers(0, 8, n_rows)
        columns[f"text {j}"] = np.array(list("abcdefgh"), object)[codes]
        scores += random.normal(0, 0.3, 8)[codes]
    return pd.DataFrame(columns), pd.Series(scores + random.logistic(size=n_rows) > -1.5)
