"""Folders of Parquet files as other programs leave them, against one file with the same rows."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import noisy
from typer.testing import CliRunner

from declarative_learn.cli import app

X, Y = noisy(n=400, d=4)
TABLE = pd.DataFrame(
    {"a": X[:, 0], "b": X[:, 1].round(), "the kind": np.where(X[:, 2] > 0, "u/v", "w"), "k": X[:, 3] // 2, "t": Y}
).astype({"k": int})
FIRST, REST = TABLE[:150], TABLE[150:]
FOLDER = Path("rows[1]")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FOLDER.mkdir()


def fit(path, code=0, more=()):
    result = CliRunner().invoke(app, ["fit", str(path), "--target", "t", "--missing", "drop", "--json", *more])
    assert result.exit_code == code, result.stderr
    return result.stderr if code else json.loads(result.stdout)


def write(*tables):
    for k, table in enumerate(tables):
        table.to_parquet(FOLDER / f"{k}.parquet", row_group_size=64)


def assert_fits_as(table, *more):
    table.to_parquet("one.parquet")
    found, expected = fit(FOLDER, 0, more), fit("one.parquet", 0, more)
    assert found["rows"] == expected["rows"]
    assert found["objective"] == approx(expected["objective"], rel=1e-6)
    assert found["weights"] == approx(expected["weights"], abs=1e-4)


@pytest.mark.parametrize("keys", [["k"], ["the kind", "t"]])
def test_subfolders_give_columns(keys):
    table = TABLE.assign(**{"the kind": TABLE["the kind"].mask(TABLE.index < 30), "t": np.where(Y > 0, "yes", "no")})
    table.to_parquet(FOLDER, partition_cols=keys)
    assert_fits_as(table)


def test_files_written_by_dask():
    dd.from_pandas(TABLE, npartitions=3).to_parquet("plain", write_metadata_file=True)
    FOLDER.rmdir()
    Path("plain").rename(FOLDER)
    assert_fits_as(TABLE)


def test_types_and_order_may_differ_between_files():
    rest = REST.assign(b=REST["b"] + 0.5)
    write(FIRST.astype({"b": int}), rest[rest.columns[::-1]])
    assert_fits_as(pd.concat([FIRST, rest]))


def test_a_text_column_may_start_blank():
    write(FIRST.assign(**{"the kind": None}), REST)
    assert_fits_as(REST)


def test_empty_and_hidden_files_are_passed_over():
    write(pd.DataFrame(), TABLE)
    (FOLDER / "_temporary").mkdir()
    FIRST.to_parquet(FOLDER / "_temporary" / "0.parquet")
    for name in ("._1.parquet", "_SUCCESS", "notes.txt"):
        (FOLDER / name).write_text("x")
    assert_fits_as(TABLE)


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 805, 2, name="id"), pd.Index(X[:, 3], name="id")])
def test_a_large_file_is_read_in_pieces_with_its_index(index, monkeypatch):
    monkeypatch.setattr("declarative_learn.cli.folder_files._PIECE_BYTES", 5000)
    write(TABLE.set_axis(index))
    assert_fits_as(TABLE.set_axis(index).reset_index())


@pytest.mark.parametrize("tables", [(FIRST.drop(columns="b"), REST), (FIRST, REST.drop(columns="b"))])
def test_a_column_that_some_files_lack_is_an_error(tables):
    write(*tables)
    assert "has the column 'b'" in fit(FOLDER, 2)


def test_a_broken_file_is_named():
    write(TABLE)
    (FOLDER / "cut.parquet").touch()
    assert "cut.parquet cannot be read" in fit(FOLDER, 2)


def test_names_that_differ_only_by_spaces_are_an_error():
    write(TABLE.rename(columns={"b": "a "}))
    assert "the column 'a' twice" in fit(FOLDER, 2)


@pytest.mark.parametrize("mask", ["p.y > 0", "p.X[:, 0] > 1", "p.row_data['k'] > -1"])
def test_constraints_may_choose_rows_by_a_mask(mask):
    write(FIRST, REST.astype({"k": float}))
    Path("rules.py").write_text(f"constraints = lambda p: p.scores({mask}) <= 0.5")
    assert_fits_as(TABLE, "--constraints", "rules.py", "--drop", "k")
