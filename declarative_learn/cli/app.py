"""The commands, and their options."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from ..core.conic import Feature
from ..solvers.registry import installed
from . import compare as comparison
from . import lp as linear_program
from .console import plain_errors, show
from .examples import load_examples
from .tables import Dialect

app = typer.Typer(
    help="Classifiers as declarative programs: any solver, every answer checked.",
    no_args_is_help=True,
    add_completion=False,
)

_FILE = "Reading the file"
Separator = Annotated[str | None, typer.Option(help="Between cells. Default: , ; tab or |.", rich_help_panel=_FILE)]
Decimal = Annotated[str, typer.Option(help="The decimal mark.", rich_help_panel=_FILE)]
Encoding = Annotated[str, typer.Option(help="For example cp1252 or utf-16.", rich_help_panel=_FILE)]
SkipRows = Annotated[int, typer.Option(min=0, help="Lines above the header.", rich_help_panel=_FILE)]
Header = Annotated[bool, typer.Option(help="Without one, columns are named 1, 2, ...", rich_help_panel=_FILE)]


@app.command()
def compare(
    data: Annotated[str, typer.Argument(help="A CSV file, or breast_cancer, iris, wine or digits.")],
    target: Annotated[str | None, typer.Option(help="The column of labels. Default: the last.")] = None,
    positive_class: Annotated[str | None, typer.Option(help="This label against all the others.")] = None,
    drop: Annotated[list[str] | None, typer.Option(help="A column that is not a feature. May be repeated.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for each solve.")] = 3.0,
    separator: Separator = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
    header: Header = True,
) -> None:
    """Fit each formulation with each solver that can take it, and print one table.

    A quarter of the rows are held out. Columns are standardised, and C is 1.
    """
    with plain_errors():
        dialect = Dialect(separator, decimal, encoding, skip_rows, header)
        examples = load_examples(Path(data), dialect, target, positive_class, drop or [])
        show(comparison.table(examples, time_limit))


@app.command()
def lp(
    file: Annotated[Path, typer.Argument(help="An .mps or .lp file, which may be gzipped.")],
    solver: Annotated[str, typer.Option(help="What finds the planes: perceptron, or any that takes an LP.")] = "auto",
    time_limit: Annotated[float | None, typer.Option(help="Seconds. Default: no limit.")] = None,
) -> None:
    """Solve a linear program by separating red points from blue ones."""
    with plain_errors():
        text, is_proven = linear_program.report(file, solver, time_limit)
    typer.echo(text)
    raise typer.Exit(0 if is_proven else 1)


@app.command()
def solvers() -> None:
    """List the backends, and what each can do."""
    kinds = {
        Feature.QUADRATIC: "QP",
        Feature.SECOND_ORDER: "SOCP",
        Feature.EXPONENTIAL: "EXP",
        Feature.POWER: "POW",
        Feature.SEMIDEFINITE: "SDP",
        Feature.INTEGER: "MILP",
    }
    table = Table("solver", "takes", "method", box=None)
    table.add_row("auto", "all of the below", "the fast path where it applies, else a direct solve")
    for name, solver in installed().items():
        exact = " ".join(["LP", *(kind for feature, kind in kinds.items() if feature in solver.features)])
        table.add_row(
            name,
            *((solver.about, "iterative, with a trace") if solver.is_iterative else (exact, solver.about)),
        )
    show(table)
