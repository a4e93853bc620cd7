"""Fits on two Dask workers: from Parquet files that they cannot hold, and from their memory. Rewrites docs/dask.md."""

import argparse
import pickle
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, wait
from report import figure_text, machine, markdown, ratio_text, rewrite
from timing import once, peak_bytes

import declarative_learn as dl

PAGE = Path(__file__).resolve().parent.parent / "docs" / "dask.md"
WORKERS, COLUMNS = 2, 100
WORKER_LIMIT, FILE_ROWS, FILES = 750_000_000, 29_000, 200
HELD_ROWS, HELD_CHUNKS = 2_000_000, 8
SIGNS = dl.constraints.Sign(positive=range(10))
MODELS = {"Logistic": dl.LogisticRegression, "Soft SVM": dl.SoftMarginSVM}


def rows(seed, count):
    """As `data.synthetic`, but in pieces that share one true direction. The labels are the last column."""
    random, lags = np.random.default_rng([1, seed]), np.abs(np.subtract.outer(*[np.arange(COLUMNS)] * 2))
    root = np.linalg.cholesky(0.7**lags)
    X, w = random.standard_normal((count, COLUMNS)) @ root.T, np.random.default_rng(0).standard_normal(COLUMNS)
    return X, 1.0 * (3 * X @ w / np.linalg.norm(w @ root) + 0.5 + random.logistic(size=count) > 0)


def write_file(seed, count, folder):
    X, y = rows(seed, count)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table.to_parquet(folder / f"{seed:03}.parquet", compression=None, use_dictionary=False)


class Meter:
    """A scheduler that counts round trips, and the bytes that come back."""

    def __init__(self, client):
        self.client, self.trips, self.bytes = client, 0, 0

    def __call__(self, *arguments, **options):
        results = self.client.get(*arguments, **options)
        self.trips, self.bytes = self.trips + 1, self.bytes + len(pickle.dumps(results))
        return results

    def fit(self, estimator, X, y):
        with dask.config.set(scheduler=self):
            self.seconds, model = once(lambda: estimator.fit(X, y))
        return model


def workers(limit):
    return Client(n_workers=WORKERS, threads_per_worker=1, memory_limit=limit, host="127.0.0.1", dashboard_address=None)


def from_files(shrink):
    lines, estimates, count = [], [], max(int(FILE_ROWS / shrink), 20)
    files = max(int(FILES / shrink), 10)
    with tempfile.TemporaryDirectory() as name, workers(WORKER_LIMIT) as client:
        client.gather(client.map(write_file, range(files), count=count, folder=Path(name)))
        paths = sorted(Path(name).iterdir())
        signs = dl.constraints.Sign(positive=[f"x{j}" for j in range(10)])
        for title, kind in MODELS.items():
            for some in (paths[: files // 10], paths):
                table, meter, size = dd.read_parquet(some), Meter(client), sum(path.stat().st_size for path in some)
                found = meter.fit(kind(constraints=signs), table.drop(columns="y"), table["y"]).solution_
                sizes = f"{len(some) * count:,}", f"{size / 1e9:.2f}", f"{size / WORKERS / WORKER_LIMIT:.2f}"
                returned = meter.trips, f"{meter.bytes / 1e6:.2f}", figure_text(meter.seconds)
                lines.append((f"{title} + signs", *sizes, *returned, f"{found.status}, gap {found.gap:.0e}"))
                print(*lines[-1], flush=True)
            per_row = meter.seconds / meter.trips * WORKERS / (files * count)
            trip = 1e9 / 100 * per_row
            estimates.append(
                (
                    title,
                    figure_text(1e6 * per_row),
                    figure_text(trip),
                    meter.trips,
                    figure_text(meter.trips * trip / 60),
                )
            )
    headings = ["Work", "Rows", "Parquet (GB)", "Over the workers' memory", "Round trips", "Returned (MB)", "Time (s)"]
    table = f"{markdown([*headings, 'Answer'], lines)}\n\nThe caller's peak memory was {peak_bytes() / 1e9:.2f} GB."
    headings = ["Work", "Measured µs per row, trip and worker", "Estimated s per trip", "Trips", "Estimated minutes"]
    return table, markdown(headings, estimates)


def mean_loss(X, y, w, b):
    return (0.5 * w @ w + np.logaddexp(0, (1 - 2 * y) * (X @ w + b)).sum()) / len(y)


def fastest_dask_glm(spread, X, y, best):
    """The quickest run within 1e-6 of `best`, with the intercept as a column of ones that is made beforehand."""
    from dask_glm import algorithms, regularizers

    ones = da.ones((len(y), 1), chunks=(spread[0].chunks[0], 1))
    wait(A := da.concatenate([spread[0], ones], axis=1).rechunk({1: -1}).persist())
    runs = []
    # Its Newton method takes no penalty, which on this many rows moves the objective by less than the accuracy.
    ladders = {"newton": [{"max_iter": k, "tol": 0} for k in range(2, 9)]}
    ladders["lbfgs"] = [
        {"max_iter": k, "regularizer": regularizers.L2(), "lamduh": 1.0} for k in (10, 20, 30, 45, 70, 100)
    ]
    for name, ladder in ladders.items():
        for options in ladder:
            seconds, beta = once(partial(getattr(algorithms, name), A, spread[1], **options))
            error = mean_loss(X, y, beta[:-1], beta[-1]) / best - 1
            print(f"    dask-glm {name} {options['max_iter']}: {seconds:.3g} s, error {error:.0e}", flush=True)
            if error <= 1e-6:
                runs.append((seconds, f"dask-glm's {name}", error))
            if runs and seconds >= min(runs)[0]:
                break
    return min(runs)


def from_memory(shrink):
    count, lines = int(HELD_ROWS / HELD_CHUNKS / shrink), []
    X, y = map(np.concatenate, zip(*(rows(seed, count) for seed in range(HELD_CHUNKS)), strict=True))
    with workers(None) as client:
        pieces = [dask.delayed(rows, nout=2)(seed, count) for seed in range(HELD_CHUNKS)]
        chunks = (
            [da.from_delayed(each[k], shape, float) for each in pieces]
            for k, shape in enumerate([(count, COLUMNS), (count,)])
        )
        wait(spread := client.persist([da.concatenate(each) for each in chunks]))
        dl.SoftMarginSVM().fit(spread[0][::1000], spread[1][::1000])  # the workers import the library
        for title, kind, rules in [(t + " + signs" * bool(r), k, r) for t, k in MODELS.items() for r in (None, SIGNS)]:
            model = (meter := Meter(client)).fit(kind(constraints=rules), *spread)
            runs = [once(partial(kind(constraints=rules).fit, X, y)) for _ in range(2)]
            seconds, local = min(runs, key=lambda run: run[0])
            error = abs(model.solution_.objective / local.solution_.objective - 1)
            peers = [(seconds, "our fit in memory", error)]
            if title == "Logistic":
                peers.append(fastest_dask_glm(spread, X, y, mean_loss(X, y, local.coef_[0], local.intercept_[0])))
            for its, peer, apart in peers:
                times = figure_text(meter.seconds), meter.trips, peer, figure_text(its)
                lines.append((title, *times, f"{apart:.0e}", ratio_text(its / meter.seconds)))
                print(*lines[-1], flush=True)
    return markdown(
        ["Work", "On Dask (s)", "Round trips", "Beside", "Its time (s)", "Objectives differ by", "We are"], lines
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shrink", type=float, default=1.0, metavar="N", help="use less data, and leave the page alone"
    )
    parser.add_argument("--only", choices=["files", "memory"], help="run one half")
    options, texts = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    if options.only != "memory":  # first, since the caller's peak memory is that of the whole process
        texts["files"], texts["estimate"] = from_files(options.shrink)
    if options.only != "files":
        texts["memory"] = from_memory(options.shrink)
    texts["machine"] = machine(["numpy", "pandas", "pyarrow", "dask", "dask-glm"])
    print(*texts.values(), sep="\n\n")
    for name, text in texts.items() if options.shrink == 1 else ():
        rewrite(PAGE, name, text)


if __name__ == "__main__":
    main()
