"""Time `solver="auto"` beside its peers. A full run also writes the table and the plot in docs/."""

import argparse
import importlib
import sys
import time
import traceback
import warnings
from pathlib import Path

import report
from data import Absent
from results import Options
from sklearn.exceptions import ConvergenceWarning

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"


def all_rows():
    return [row for path in sorted(HERE.glob("rows_*.py")) for row in importlib.import_module(path.stem).ROWS]


def measure(row, options):
    """A Result, or the reason that there is none."""
    try:
        return row.measure(*options.cut(*row.load()), options)
    except Absent as reason:
        return f"skipped: {reason}"
    except Exception as error:  # one broken row must not cost the other minutes of the run
        traceback.print_exc()
        return f"failed: {type(error).__name__}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose title contains any of these, in any case")
    parser.add_argument("--ours", action="store_true", help="leave the peers out")
    parser.add_argument("--shrink", type=float, default=1.0, metavar="N", help="keep one row of data in N")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every run of every peer")
    arguments = parser.parse_args()
    if not arguments.shrink >= 1:
        parser.error("--shrink must be at least 1")
    rows = [row for row in all_rows() if any(word.lower() in row.title.lower() for word in arguments.words or [""])]
    if not rows:
        parser.error("no title matches. The titles are:\n" + "\n".join(row.title for row in all_rows()))

    warnings.simplefilter("ignore", ConvergenceWarning)  # the table gives each side's error
    options, results, start = Options(arguments.shrink, arguments.ours, arguments.verbose), {}, time.monotonic()
    print(f"{report.machine()}\n\n{report.HEADER}")
    for row in rows:
        results[row.title] = measure(row, options)
        print(report.line(row.title, results[row.title]), flush=True)
    print(f"\nThe run took {time.monotonic() - start:.0f} s.")
    if not (arguments.words or options.ours or options.shrink > 1):
        report.write_table(results, DOCS / "performance.md")
        report.write_plot(results, DOCS / "images" / "benchmark.png")
    return int(any(isinstance(result, str) and result.startswith("failed") for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
