"""What a cell means in its column, columns that pass through, and files that are larger than they look."""

import csv
import datetime
import gzip
import io
import pickle
import shutil
import tarfile
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command_line import facts, run
from pytest import approx
from sklearn.linear_model import LogisticRegression

import declarative_learn as dl

# A hard-margin SVM that took NA for a missing value: income - 3, plus 2 in region EU, minus 2 in region `?`.
STORED = Path(__file__).parents[1] / "saved" / "v1" / "command-line-missing-words.json"
RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame(
    {"x": RANDOM.normal(size=30).round(2), "region": np.repeat(["NA", "EU", "AS"], 10), "y": ["no", "yes", "yes"] * 10}
)
FORMS = ["a.csv", "a.xlsx", "a.parquet", "folder"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED, "old.json")


def scores(arguments):
    return [row["score"] for row in facts(f"predict {arguments}")["predictions"]]


def kept(name, column="id", more=""):
    output = run(f"predict old.json {name} --keep {column} {more}").stdout_bytes.decode()
    return [row[0] for row in csv.reader(io.StringIO(output, newline=""))][1:]


def save(table, name):
    if name == "folder":
        Path(name).mkdir()
        table[:2].to_parquet("folder/0.parquet")
        table[2:].to_parquet("folder/1.parquet")
    else:
        {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}[name[2:]](name, index=False)


def assert_fits(arguments, table=SALES, positive="yes"):
    X = pd.get_dummies(table.drop(columns="y"), prefix_sep="=", dtype=float)
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, table.y == positive)
    weights = facts(f"fit {arguments} -o m.json")["weights"]
    assert weights == approx(dict(zip(X, reference.coef_[0], strict=True)), abs=1e-4)
    return reference.decision_function(X)


@pytest.mark.parametrize("name", FORMS)
def test_na_is_a_name_among_text(name):
    save(SALES, name)
    expected = assert_fits(name)
    assert scores(f"m.json {name}") == approx(expected, abs=1e-4)
    assert dl.load("m.json").decision_function(SALES) == approx(expected, abs=1e-4)
    Path("one.csv").write_text("x,region\n" + f"{SALES.x[0]},NA\n")
    assert scores("m.json one.csv") == approx(expected[:1], abs=1e-4)
    Path("one.csv").write_text("x,region\n1,null\n")
    assert "unseen category ('null')" in run("predict m.json one.csv", 2).stderr


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_na_is_missing_among_numbers(name):
    save(SALES.assign(x=["NA", "null", *map(str, SALES.x[2:])]), name)
    assert "'x' has a missing value" in run(f"separable {name}", 2).stderr
    assert_fits(f"{name} --missing drop", SALES[2:])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_na_is_one_of_two_classes(name):
    table = SALES.assign(y=["NA", "NA", "EU"] * 10)
    save(table, name)
    expected = assert_fits(name, table, "NA")
    assert facts(f"predict m.json {name}")["accuracy"] == np.mean((expected > 0) == (table.y == "NA"))


@pytest.mark.parametrize(("name", "labels"), [("a.csv", "01"), ("a.csv", ["no", "yes"]), ("folder", ["no", "yes"])])
def test_na_beside_two_classes_is_no_label(name, labels):
    table = SALES.assign(y=[*labels, "NA"] * 10)
    save(table, name)
    assert "'y' has a missing value" in run(f"fit {name}", 2).stderr
    assert_fits(f"{name} --missing drop", table[table.y != "NA"], labels[1])
    assert "on 20 rows" in run(f"predict m.json {name}").stderr


@pytest.mark.parametrize(("positive", "more"), [("NA", ""), ("EU", ""), ("EU", "--missing drop --text y")])
def test_na_is_one_of_many_classes(positive, more):
    save(table := SALES.assign(y=["AS", "EU", "NA"] * 10), "a.csv")
    assert_fits(f"a.csv --positive-class {positive} {more}", table, positive)
    assert "on 30 rows" in run("predict m.json a.csv").stderr


def test_full_width_letters_are_the_same_category():
    save(SALES.assign(region=SALES.region.mask(SALES.index == 10, "ＥＵ")), "a.csv")
    expected = assert_fits("a.csv")
    assert dl.load("m.json").decision_function(SALES[10:11].assign(region="ｅｕ")) == approx(expected[10:11], abs=1e-4)
    Path("a.csv").write_text("region,income\nＥＵ,1\n", "utf-8")
    assert scores("old.json a.csv --unseen ignore") == approx([-2])


def test_a_stored_model_keeps_the_rules_of_its_fit():
    table, expected = pd.DataFrame({"region": ["NA", "EU", "null", "?"], "income": [1, 2, 3, 4]}), [-4, 1, -2, -1]
    save(table, "a.csv")
    dl.save(dl.load(STORED), "again.json")
    assert scores("old.json a.csv --missing fill") == scores("again.json a.csv --missing fill") == approx(expected)
    assert scores("old.json a.csv --missing drop") == approx([None, 1, None, -1])
    assert "'region' has a missing value on line 2" in run("predict old.json a.csv", 2).stderr
    model = dl.load(STORED)
    assert model.decision_function(table) == approx(expected)
    for field in ("missing_text", "missing_labels", "folds_width"):  # an old pickle lacks them
        del vars(model._encoding)[field]
    assert pickle.loads(pickle.dumps(model)).decision_function(table) == approx(expected)


@pytest.mark.parametrize("name", FORMS)
def test_kept_text_is_written_as_it_came(name):
    cells = ["NA", "null", "007", " a  b ", "1.50", "9007199254740993", "1e5", 'x, "y"\nz', "  ", " -5", "TRUE", ""]
    save(pd.DataFrame({"id": [*cells, "@SUM(1)"], "region": "EU", "income": 1}), name)
    assert kept(name) == [*cells, "'@SUM(1)"]
    assert [row["id"] for row in facts(f"predict old.json {name} --keep id")["predictions"]][:11] == cells[:11]


def test_a_kept_feature_is_neither_filled_nor_respelt():
    Path("a.csv").write_bytes(b'id;region;income\r\n"a\r\nb";eu.;01,50\r\n\r\n"c\rd";NA;NA\r\n')
    more = "--missing fill --decimal ,"
    assert kept("a.csv", "id", more) == ["a\r\nb", "c\rd"]
    assert kept("a.csv", "region", more) == ["eu.", "NA"]
    assert kept("a.csv", "income", more) == ["01,50", "NA"]
    assert scores(f"old.json a.csv --keep income {more}") == approx([0.5, -2])


@pytest.mark.parametrize("header", ["region, id, income", "region,id,income"])
def test_a_space_may_belong_to_the_separator(header):
    Path("a.csv").write_text(f'{header}\nEU, "a,b", 1\nEU, c, 1\n')
    assert kept("a.csv") == ["a,b", "c"]


@pytest.mark.parametrize("name", ["folder/0.parquet", "folder"])
def test_kept_parquet_values_are_exact(name):
    columns = {
        "whole": (2**53 + 1, pa.int64(), "9007199254740993"),
        "unsigned": (2**64 - 1, pa.uint64(), "18446744073709551615"),
        "exact": (Decimal("-0.00000010"), pa.decimal128(20, 8), "-0.00000010"),
        "single": (0.1, pa.float32(), "0.1"),
        "day": (datetime.date(9999, 12, 31), pa.date32(), "9999-12-31"),
        "moment": (1, pa.timestamp("ns", "UTC"), "1970-01-01 00:00:00.000000001+00:00"),
        "truth": (True, pa.bool_(), "True"),
        "several": ([1, None], pa.list_(pa.int64()), "[1, null]"),
    }
    arrays = {column: pa.array([value, None], kind) for column, (value, kind, _) in columns.items()}
    Path("folder").mkdir()
    pq.write_table(pa.table(arrays | {"region": ["EU", "EU"], "income": [1, 2]}), "folder/0.parquet")
    command = f"predict old.json {name} --keep {' --keep '.join(columns)}"
    rows = [row[:-2] for row in csv.reader(io.StringIO(run(command).stdout))]
    assert rows[1:] == [[text for *_, text in columns.values()], [""] * len(columns)]
    assert [row["whole"] for row in facts(command)["predictions"]] == [2**53 + 1, None]


def test_kept_workbook_cells_follow_their_formats():
    book = openpyxl.Workbook()
    book.active.append(["id", "region", "income"])
    for cell in (7, datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2), "#N/A", 2.5):
        book.active.append([cell, "EU", 1])
    book.active["A2"].number_format, book.active["A6"].number_format = "00000", "0"
    book.save("a.xlsx")
    assert kept("a.xlsx") == ["00007", "2024-01-02", "2024-01-02 00:00:00", "#N/A", "2.5"]


@pytest.mark.parametrize("name", ["folder/0.parquet", "folder/0.parquet --drop __index_level_0__"])
def test_an_index_that_lost_its_metadata_is_no_feature(name):
    Path("folder").mkdir()
    stored = pa.Table.from_pandas(SALES.set_axis(RANDOM.permutation(30))).replace_schema_metadata()
    assert stored.column_names[-1] == "__index_level_0__"
    pq.write_table(stored, "folder/0.parquet")
    assert_fits(name)


@pytest.mark.parametrize(("separator", "prefix"), [(",", ""), ("\t", "car "), (" ", "")])
def test_a_header_one_cell_short_leaves_out_row_names(separator, prefix):
    names = [f"{prefix}{k:02}" for k in range(30)]
    SALES.set_axis(names).to_csv("a.csv", sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    expected = assert_fits("a.csv")
    rows = facts("predict m.json a.csv --keep row.names")["predictions"]
    assert [row["row.names"] for row in rows] == names
    assert [row["score"] for row in rows] == approx(expected, abs=1e-4)


def test_other_long_lines_have_no_row_names():
    header, *lines = SALES.to_csv(index=False).splitlines()
    Path("a.csv").write_text("\n".join([header, *(f"{line}," for line in lines)]))
    assert_fits("a.csv")
    Path("a.csv").write_text("x,y\n1,5,no\n1,7,yes\n2,5,no\n")
    assert "even rows" in run("fit a.csv", 2).stderr


@pytest.mark.parametrize(
    "rows", ["red,big,no red,small,yes blue,big,yes blue,small,no", "y,n,y n,n,y y,y,n", "a,u,no b,v,yes a,u,no"]
)
def test_text_without_a_header_names_the_option(rows):
    Path("a.csv").write_text(rows.replace(" ", "\n"))
    assert "--no-header" in run("fit a.csv", 2).stderr
    assert facts("fit a.csv --no-header")["rows"] == len(rows.split())


def test_a_true_name_may_recur_in_its_column():
    table = pd.DataFrame({"smoker": ["smoker", "other"] * 3, "ill": ["well", "ill"] * 3})
    save(table, "a.csv")
    assert facts("fit a.csv --target ill")["rows"] == 6
    save(table.assign(age=range(6))[["age", *table]], "a.csv")
    assert "--no-header" not in run("fit a.csv").stderr


@pytest.mark.parametrize("ending", ["xz", "zst", "bz2", "zip", "tar", "tar.gz"])
def test_compressed_files_are_read_or_named(ending):
    name = f"a.csv.{ending}"
    table = pd.DataFrame({"region": "EU", "income": SALES.x})
    if ending == "zst":
        Path(name).write_bytes(pa.compress(table.to_csv(index=False).encode(), "zstd", asbytes=True))
    else:
        table.to_csv(name, index=False)
    assert scores(f"old.json {name}") == approx(SALES.x - 1)
    for damaged in (Path(name).read_bytes()[:60], b"x,y\n1,no\n2,yes\n"):
        Path(name).write_bytes(damaged)
        assert f"{name} cannot be read" in run(f"fit {name}", 2).stderr


def test_an_archive_holds_one_file_whose_ending_gives_the_format():
    Path("a.svm").write_text("1 1:1\n-1 1:-1\n")
    for members in (["a.svm"], ["a.svm", "old.json"]):
        with tarfile.open(f"{len(members)}.svm.tar.xz", "w:xz", preset=0) as archive:
            for member in members:
                archive.add(member)
    assert facts("separable 1.svm.tar.xz")["margin"] == approx(1)
    assert "holds one file" in run("fit 2.svm.tar.xz", 2).stderr


def test_a_far_cell_is_named_unless_its_sheet_is_not_read():
    save(pd.DataFrame({"region": ["EU"], "income": [1]}), "a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    book.create_sheet("far")["XFD1048576"] = 1
    book.save("a.xlsx")
    assert "cell XFD1048576" in run("fit a.xlsx --sheet far", 2).stderr
    assert len(scores("old.json a.xlsx --sheet Sheet1")) == 1


def test_small_files_of_huge_shapes_are_refused():
    Path("a.svm").write_text("1 1:1\n-1 49999999:1\n")
    Path("a.csv").write_text("x,y" + "," * 10_000 + "\n" * 10_000 + "1,no\n")
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,0\n" * 250_000) * 1000)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 17_000_000)
    Path("runs").mkdir()
    pq.write_table(pa.table(dict.fromkeys("abcdef", pa.nulls(1_000_000, pa.int8()))), "runs/a.parquet")
    long_text = pa.DictionaryArray.from_arrays(np.zeros(20_000, "int32"), ["a" * 100_000])
    pq.write_table(pa.table({"x": long_text}), "a.parquet", store_schema=False)
    for name in ("a.svm", "a.csv", "a.csv.gz", "a.xlsx", "runs/a.parquet", "runs", "a.parquet"):
        assert Path(name).stat().st_size < 1_500_000
        assert "for a file of" in run(f"fit {name}", 2).stderr


def test_a_far_index_costs_a_prediction_nothing():
    Path("a.svm").write_text("1 1:2 49999999:1\n")
    assert scores(f"'{STORED.with_name('command-line-libsvm.json')}' a.svm") == approx([-2])


@pytest.mark.parametrize("source", ["a.parquet", "folder"])
def test_kept_periods_and_intervals_are_written_as_they_read(source):
    table = pd.DataFrame(
        {"income": [1.0, 5.0], "region": "EU", "month": pd.period_range("2020-01", periods=2, freq="M")}
    )
    table["band"] = pd.interval_range(0, 2)
    Path("folder").mkdir()
    table.to_parquet("a.parquet" if source == "a.parquet" else "folder/a.parquet")
    run(f"predict old.json {source} --keep month --keep band -o out.csv")
    written = pd.read_csv("out.csv")
    assert (written.month.tolist(), written.band.tolist()) == (["2020-01", "2020-02"], ["(0, 1]", "(1, 2]"])


def test_missing_drop_takes_a_word_for_missing_that_is_no_category():
    SALES.replace("NA", "US").to_csv("a.csv", index=False)
    SALES.to_csv("b.csv", index=False)
    run("fit a.csv --target y -o new.json")
    assert "unseen category" in run("predict new.json b.csv", 2).stderr
    run("predict new.json b.csv --missing drop -o out.csv")
    assert pd.read_csv("out.csv", skip_blank_lines=False).prediction.isna().tolist() == [True] * 10 + [False] * 20


def test_decimals_are_no_row_names():
    Path("a.csv").write_text("age,y\n" + "".join(f"{k + 0.5},{k % 3},{k % 2}\n" for k in range(12)))
    run("fit a.csv", 2)
