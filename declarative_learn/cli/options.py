"""The options that commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .choices import Format, Missing

_USUAL_COUNTS = {"--bins": 10, "--reasons": 3}


def reading(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading the file", **more)


def stating(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The program", **more)


Data = Annotated[
    Path, typer.Argument(help="A CSV, TSV, Parquet, xlsx or LIBSVM file, or breast_cancer, iris, wine or digits.")
]
Rows = Annotated[
    Path,
    typer.Argument(
        help="A CSV, TSV, Parquet, xlsx or LIBSVM file, a Parquet folder, or breast_cancer, iris, wine or digits."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for Parquet data. Default: local threads.")
]
Target = Annotated[str | None, typer.Option(help="The column to predict. Default: the last.")]
PositiveClass = Annotated[str | None, typer.Option(help="This label against all the others. Default: the later one.")]
AllClasses = Annotated[
    bool, typer.Option("--all-classes", help="Every label is a class: in a bundled set, or where some look like slips.")
]
Drop = Annotated[list[str] | None, typer.Option(help="A column that is not a feature. May be repeated.")]
TimeLimit = Annotated[float | None, typer.Option(help="Seconds. Default: no limit.")]
Json = Annotated[bool, typer.Option("--json", help="Give the result as JSON.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write one self-contained page.")]

FileFormat = Annotated[Format | None, reading("Default: by the file's name, or else csv.", "--format")]
Sheet = Annotated[str | None, reading("The sheet's name, in a workbook of several.")]
Separator = Annotated[str | None, reading("Between cells. Default: , ; tab or |.")]
Decimal = Annotated[str, reading("The decimal mark.")]
Encoding = Annotated[str, reading("For example cp1252 or utf-16.")]
SkipRows = Annotated[int, reading("Lines above the header.", min=0)]
Header = Annotated[bool, reading("Without one, columns are named 1, 2, ...")]
Text = Annotated[list[str] | None, reading("A column of codes, to read as categories. May be repeated.")]
OnMissing = Annotated[
    Missing | None,
    reading(
        "drop leaves the row out; fill gives the training median, or the category '?'; keep gives it a level. "
        "Default: refuse, or with bins keep."
    ),
]
Good = Annotated[str | None, typer.Option(metavar="LABEL", help="The favourable class. For a regression, high or low.")]


class CountsMayBeLeftOut(TyperCommand):
    """Typer has no option whose value is optional."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        completed = []
        for each, following in zip(args, [*args[1:], ""], strict=False):
            is_bare = each in _USUAL_COUNTS and not following.lstrip("-").replace(".", "", 1).isdecimal()
            completed.append(f"{each}={_USUAL_COUNTS[each]}" if is_bare else each)
        return super().parse_args(ctx, completed)
