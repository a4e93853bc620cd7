"""Time and memory of the other learners, at a usual size and at ten times that. A full run rewrites the docs' table."""

import argparse
import importlib
import warnings
from contextlib import closing
from pathlib import Path

import cards
import raw_tables
from report import figure_text, machine, markdown, ratio_text, rewrite
from timing import QUICK, Child, once, peak_bytes, timed

HERE = Path(__file__).resolve().parent
HEADINGS = ["Work", "Rows", "Time (s)", "Extra memory (MB)", "Result", "Beside", "Its time (s)", "We are", "Its result"]


def learners():
    return [each for path in sorted(HERE.glob("learners_*.py")) for each in importlib.import_module(path.stem).LEARNERS]


def _time(call):
    seconds, note = once(call)
    return (seconds, note) if seconds > QUICK else timed(call)


def _measure(position, n_rows):
    """In a new process, so that its peak memory is this work's. Native solvers' memory counts too."""
    warnings.simplefilter("ignore")
    _, _, run, *peer = learners()[position]
    call = run(n_rows)
    before = peak_bytes()
    seconds, note = _time(call)
    cells = [figure_text(seconds), f"{(peak_bytes() - before) / 1e6:.0f}", note]
    if not peer or not peer[0]:
        return [*cells, "", "", "", ""]
    name, theirs = peer[0](n_rows)
    its, said = _time(theirs)
    return [*cells, name, figure_text(its), ratio_text(its / seconds), said]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose title contains any of these, in any case")
    words, lines = parser.parse_args().words, []

    def is_wanted(title):
        return any(word.lower() in title.lower() for word in words or [""])

    for position, (title, usual, *_) in enumerate(learners()):
        for n_rows in (usual, 10 * usual) if is_wanted(title) else ():
            with closing(Child(position)) as child:
                lines.append([title, f"{n_rows:,}", *child.run(_measure, n_rows)[1]])
            print(*lines[-1], sep=" | ", flush=True)
    tables = [markdown(HEADINGS, lines)]
    for part in (cards, raw_tables):
        lines = []
        for line in part.lines(is_wanted):
            lines.append(line)
            print(*line, sep=" | ", flush=True)
        tables.append(markdown(part.HEADINGS, lines))
    if not words:
        rewrite(HERE.parent / "docs" / "performance.md", "learners", "\n\n".join([*tables, machine()]))


if __name__ == "__main__":
    main()
