"""Results as a Markdown table and a plot."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from timing import threads

COLUMNS = ["Work", "Ours (s)", "Passes", "Error / violation", "Beside", "Its time (s)", "Its error / violation"]
COLUMNS += ["We are", "Target", "Met", "Notes"]
PACKAGES = ["numpy", "scipy", "numba", "cvxpy", "clarabel", "scikit-learn", "glum", "rehline", "statsmodels"]
PACKAGES += ["pycontree"]
HEADLINES = {  # by a row's title: the work in a newcomer's words, and the other side
    "Logistic + cone, 20,000 x 50": ("Logistic regression with your own constraints, 20,000 x 50", "CVXPY"),
    "Quantile + signs, 20,000 x 50": ("Quantile regression with signs, 20,000 x 50", "CVXPY"),
    "Soft SVM, 200,000 x 100": ("A large SVM, 200,000 x 100", "LinearSVC and ReHLine"),
    "Logistic, 200,000 x 100": ("A large logistic regression, 200,000 x 100", "scikit-learn and glum"),
    "Logistic, Adult": ("A middling one, 30,162 x 36", "scikit-learn and glum"),
    "Logistic, 1,000 x 50": ("A small one, 1,000 x 50", "scikit-learn"),
    "Logistic, Reuters R8": ("One on text, 5,485 x 200,932", "LIBLINEAR"),
    "Optimal tree of depth 2, MAGIC": ("The best tree of depth 2, 19,020 x 10", "ConTree"),
}


def _line(cells):
    return "| " + " | ".join([*cells, *[""] * (len(COLUMNS) - len(cells))]) + " |"


HEADER = _line(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|"


def figure_text(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _accuracy(side):
    if side.error is None:
        return ""
    return " / ".join(f"{value:.0e}" if value else "0" for value in (side.error, side.violation))


def ratio_text(speedup):
    return f"{figure_text(speedup)}x as fast" if speedup >= 1 else f"{figure_text(1 / speedup)}x the time"


def _standing(result):
    ratio = "" if result.speedup is None else ratio_text(result.speedup)
    return ratio if result.peer_needs_over is None else f"{'over' if result.speedup >= 1 else 'under'} {ratio}"


def line(title, result):
    """A table line. `result` is a Result, or the reason that there is none."""
    if isinstance(result, str):
        return _line([title, *[""] * (len(COLUMNS) - 2), result])
    ours, peer = result.ours, result.peer
    beside = [peer.name, figure_text(peer.seconds), _accuracy(peer)] if peer else [""] * 3
    met = {True: "yes", False: "**no**", None: ""}[result.met]
    verdict = [_standing(result), ratio_text(result.target), met, result.note]
    passes = "" if result.passes is None else figure_text(result.passes)
    return _line([title, figure_text(ours.seconds), passes, _accuracy(ours), *beside, *verdict])


def machine(packages=PACKAGES):
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    found = {package.name.lower(): package.version for package in distributions()}
    versions = ", ".join(f"{name} {found[name]}" for name in packages if name in found)
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {platform.system()}. "
        f"Threads: {threads()}.\nPython {platform.python_version()}, {versions}."
    )


def markdown(headings, rows):
    return "\n".join("| " + " | ".join(map(str, cells)) + " |" for cells in [headings, ["---"] * len(headings), *rows])


def rewrite(page, name, text):
    """Replace what stands between the page's markers of this name."""
    start, end = f"<!-- {name} starts -->", f"<!-- {name} ends -->"
    before, rest = page.read_text("utf-8").split(start)
    page.write_text(f"{before}{start}\n{text}\n{rest[rest.index(end) :]}", "utf-8")


def write_table(results, page):
    lines = [
        (words, figure_text(r.ours.seconds), peer, _standing(r))
        for title, (words, peer) in HEADLINES.items()
        if not isinstance(r := results[title], str)
    ]
    rewrite(page, "headlines", markdown(["If you fit", "It takes (s)", "Beside", "We are"], lines))
    table = "\n".join([HEADER, *(line(title, result) for title, result in results.items())])
    picture = "![Our speed beside each peer's, and the target](images/benchmark.png)"
    rewrite(page, "benchmark", f"{picture}\n\n{table}\n\n{machine()}")


def write_plot(results, path):
    from matplotlib.figure import Figure

    shown = {title: r for title, r in results.items() if not isinstance(r, str) and r.speedup is not None}
    figure = Figure(figsize=(9, 1.3 + 0.26 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for met, colour, label in ((True, "#2a78b5", "target met"), (False, "#e08a1e", "target missed")):
        if bars := [(k, r.speedup - 1) for k, r in enumerate(shown.values()) if r.met == met]:
            axes.barh(*zip(*bars, strict=True), left=1, height=0.65, color=colour, label=label)
    axes.plot([r.target for r in shown.values()], range(len(shown)), "k|", markersize=12, mew=2, label="target")
    for k, r in enumerate(shown.values()):
        text = ("" if r.peer_needs_over is None else "> ") + figure_text(r.speedup)
        axes.annotate(text, (max(r.speedup, r.target, 1), k), (5, 0), textcoords="offset points", va="center", size=8)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(shown)), list(shown), size=9)
    axes.set(xscale="log", xlabel="The other side's time / ours", ylim=(len(shown) - 0.4, -0.6), xmargin=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)
