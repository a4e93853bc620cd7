"""The commands, and their options. Each imports what it runs, so that `--help` is quick."""

from __future__ import annotations

from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from ..common.files import write_atomically
from . import options as o
from .choices import LOSSES, Format, Kernel, Missing, Model, Unseen
from .console import ExitCode, json_text, note, plain_errors, require_no_table_lost, require_safe_outputs, say, show

if TYPE_CHECKING:
    from .tables import Dialect

app = typer.Typer(
    help="Classifiers and regressions as declarative programs: any solver, every answer checked.",
    epilog="Start with: declarative-learn fit breast_cancer -o model.json\n\n"
    "Exit codes: 0 done, 1 nothing proved, 2 a mistake in the input, 3 infeasible or not separable, 4 unbounded.",
    no_args_is_help=True,
    add_completion=False,
)


def _require_plots(report: Path | None) -> None:
    if report is not None and find_spec("matplotlib") is None:
        raise ValueError("--report needs matplotlib. Install the plot extra: pip install 'declarative-learn[plot]'.")


def _takes_dask(data: Path, dialect: Dialect, scheduler: str | None, cluster: ExitStack) -> bool:
    """If so, connect for as long as `cluster` is open."""
    if not data.is_dir() and scheduler is None:
        return False
    if not data.exists() or dialect.format_of(data, Format.PARQUET if data.is_dir() else Format.CSV) != Format.PARQUET:
        raise ValueError(f"Dask reads Parquet, and {str(data)!r} is neither such a file nor a folder of them.")
    if not all(map(find_spec, ("dask", "distributed"))):
        raise ValueError("A folder, or --scheduler, needs the dask extra: pip install 'declarative-learn[dask]'.")
    from .folder import connected

    cluster.enter_context(connected(scheduler))
    return True


@app.command(
    cls=o.CountsMayBeLeftOut,
    epilog="Example: declarative-learn fit loans.csv --target repaid --nonnegative income -o model.json",
)
def fit(
    data: o.Rows,
    target: o.Target = None,
    positive_class: o.PositiveClass = None,
    all_classes: o.AllClasses = False,
    drop: o.Drop = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="MODEL.json", help="Save the model.")] = None,
    report: o.Report = None,
    scorecard: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each level's points. Needs --bins and --good.")
    ] = None,
    good: o.Good = None,
    sql: Annotated[Path | None, typer.Option(metavar="FILE.sql", help="Write the score as an SQL expression.")] = None,
    sql_dialect: Annotated[
        str | None, typer.Option("--dialect", help="Of --sql: sqlite, duckdb or postgres. Default: sqlite.")
    ] = None,
    as_json: o.Json = False,
    model: Annotated[
        Model | None,
        o.stating(
            "Default: logistic, or with --loss regression. Separator, hard-svm and perceptron let no classes overlap."
        ),
    ] = None,
    loss: Annotated[
        str | None,
        o.stating(f"Of a regression: {', '.join(LOSSES)}. A parameter goes as in quantile:0.9."),
    ] = None,
    offset: Annotated[
        str | None, o.stating("Added to a regression's score, such as the log of an exposure.", metavar="COLUMN")
    ] = None,
    c: Annotated[
        float | None,
        o.stating("The loss's weight against the penalty. inf: no penalty. Default: 1, or in a regression inf.", "--C"),
    ] = None,
    kernel: Annotated[Kernel, o.stating("For a curved boundary.")] = Kernel.LINEAR,
    gamma: Annotated[float | None, o.stating("The kernel's scale. Default: from the data's variance.")] = None,
    degree: Annotated[int | None, o.stating("Of the poly kernel. Default: 3.")] = None,
    max_features: Annotated[int | None, o.stating("Of a risk score: the most columns. Default: 5.")] = None,
    max_points: Annotated[int | None, o.stating("Of a risk score: the most points for one. Default: 5.")] = None,
    bins: Annotated[
        int | None,
        o.stating("Cut each column of numbers into at most N bins. Alone, it means 10.", metavar="[N]", min=2),
    ] = None,
    increasing: Annotated[list[str] | None, o.stating("A column whose effect never falls. May be repeated.")] = None,
    decreasing: Annotated[list[str] | None, o.stating("A column whose effect never rises. May be repeated.")] = None,
    nonnegative: Annotated[list[str] | None, o.stating("A column whose weight is >= 0. May be repeated.")] = None,
    nonpositive: Annotated[list[str] | None, o.stating("A column whose weight is <= 0. May be repeated.")] = None,
    constraints: Annotated[
        Path | None,
        o.stating("Python to run, such as: constraints = {'cap': lambda p: p.weight('age') <= 1}", metavar="FILE.py"),
    ] = None,
    solver: Annotated[
        str | None, o.stating("One that `solvers` lists. Default: auto, or the perceptron's own.")
    ] = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
    file_format: o.FileFormat = None,
    sheet: o.Sheet = None,
    separator: o.Separator = None,
    decimal: o.Decimal = ".",
    encoding: o.Encoding = "utf-8",
    skip_rows: o.SkipRows = 0,
    header: o.Header = True,
    missing: o.OnMissing = None,
    text: o.Text = None,
) -> None:
    """Fit one model, and print its program, the checked result and the weights.

    Weights are in the units of your columns. A positive weight favours the positive class.

    With three or more classes a column has a weight for each, so a sign is given as COLUMN:CLASS.
    """
    from ..storage.file import save
    from . import fit as fitting
    from . import formulation
    from .columns import missing_rule
    from .deployed import Deployment
    from .examples import load_examples
    from .rules import read_rules, running, with_options
    from .tables import Dialect

    with plain_errors(), ExitStack() as cluster:
        require_safe_outputs([output, report, scorecard, sql], [data, constraints])
        require_no_table_lost(output, report, sql)
        deployment, on_missing = Deployment(scorecard, good, sql, sql_dialect), missing_rule(missing, bins is not None)
        _require_plots(report)
        curved = None if kernel is Kernel.LINEAR else str(kernel)
        signs = {"nonnegative": nonnegative or [], "nonpositive": nonpositive or []}
        directions = {"increasing": increasing or [], "decreasing": decreasing or []}
        if curved and (bins or increasing or decreasing):
            raise ValueError("Under a kernel no column has an effect. Leave out --kernel, or the bins and directions.")
        if both := set(increasing or ()) & set(decreasing or ()):
            raise ValueError(f"{both.pop()!r} is both --increasing and --decreasing. For no effect at all, --drop it.")
        if bins and (nonnegative or nonpositive):
            raise ValueError("With --bins a column has many weights. Use --increasing or --decreasing for its effect.")
        if curved and (nonnegative or nonpositive):
            raise ValueError("Under a kernel no column has a weight. Leave out --kernel, or the signs.")
        of_kernel = {"kernel": curved, "gamma": gamma, "degree": degree}
        of_card = {"max_features": max_features, "max_points": max_points}
        estimator = formulation.estimator(
            model, loss=loss, offset=offset, C=c, **of_kernel, **of_card, solver=solver, time_limit=time_limit
        )
        on_dask = data.is_dir() or scheduler is not None
        wanted = formulation.target_for(estimator, target, positive_class, all_classes, on_dask)
        rules = read_rules(constraints)
        dialect = Dialect(separator, decimal, encoding, skip_rows, header, file_format, sheet)
        if (report is not None or bins) and on_dask:
            option = "--bins" if bins else "--report"
            raise ValueError(f"{option} needs the rows at hand. Leave it out, or give one file and no --scheduler.")
        if _takes_dask(data, dialect, scheduler, cluster):
            from .folder_examples import load_folder

            examples = load_folder(data, wanted, drop or [], on_missing, text or [])
        else:
            examples = load_examples(data, dialect, wanted, drop or [], on_missing, text or [], is_raw=bins is not None)
        stated = with_options(rules, examples, signs | directions) or None
        estimator.set_params(constraints=stated, features=bins and examples.terms_with(bins))
        result = fitting.fit(estimator, examples, constraints)
        if result.model is not None and bins and on_missing is Missing.FILL:  # so that its SQL fills them too
            result.model._terms = result.model._terms.filling(result.model._encoding.fills)
        if result.model is not None and output is not None:
            save(result.model, output)
        for path, content in ({} if result.model is None else deployment.files(result.model)).items():
            write_atomically(path, content)
        say(*([json_text(result.facts())] if as_json else result.paragraphs()))
        if result.exit_code:
            note(f"{'No model was fitted' if result.model is None else 'The model is unproven'}. {result.message}")
        if result.model is not None and report is not None:
            with running(constraints):
                page = result.report(data.name)
            write_atomically(report, page)
    raise typer.Exit(result.exit_code)


@app.command(
    cls=o.CountsMayBeLeftOut,
    epilog="Example: declarative-learn predict model.json applicants.csv --keep id -o predictions.csv",
)
def predict(
    model: Annotated[Path, typer.Argument(help="A file written by `fit -o`, or by dl.save.")],
    data: o.Rows,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    keep: Annotated[list[str] | None, typer.Option(help="A column to copy to the output. May be repeated.")] = None,
    target: Annotated[
        str | None, typer.Option(help="The truth, for the accuracy or errors. Default: as in the fit.")
    ] = None,
    reasons: Annotated[
        int | None,
        typer.Option(metavar="[N]", min=1, help="The N columns that cost a row most; alone, 3. Needs --good."),
    ] = None,
    good: o.Good = None,
    as_json: o.Json = False,
    scheduler: o.Scheduler = None,
    file_format: o.FileFormat = None,
    sheet: o.Sheet = None,
    separator: o.Separator = None,
    decimal: o.Decimal = ".",
    encoding: o.Encoding = "utf-8",
    skip_rows: o.SkipRows = 0,
    header: o.Header = True,
    missing: o.OnMissing = None,
    unseen: Annotated[
        Unseen, o.reading("ignore gives no weight to a category that the fit never saw.")
    ] = Unseen.REFUSE,
    first_index: Annotated[int | None, o.reading("Of a LIBSVM file. Default: as in the fit.", min=0, max=1)] = None,
) -> None:
    """Write CSV with a prediction for each row, and a classifier's scores or probabilities.

    Columns are matched by name, and others are ignored. Of two classes, a score above 0 predicts the positive one.
    """
    from ..storage.file import load
    from . import predict as prediction
    from . import prediction_output
    from .columns import missing_rule
    from .tables import Dialect

    with plain_errors(), ExitStack() as cluster:
        require_safe_outputs([output], [model, data])
        if data.suffix == ".json" and model.suffix != ".json":
            raise ValueError("The model comes first: predict MODEL.json DATA.")
        if not model.exists():
            raise ValueError(f"There is no file {str(model)!r}. `fit -o` writes a model.")
        dialect = Dialect(separator, decimal, encoding, skip_rows, header, file_format, sheet)
        if (reasons is None) != (good is None):
            raise ValueError("--reasons and --good go together: a reason is what keeps a row from that label.")
        fitted = load(model)
        on_missing = missing_rule(missing, fitted._terms is not None)
        request = prediction.Request(dialect, target, keep or [], on_missing, unseen, first_index, reasons, good)
        if _takes_dask(data, dialect, scheduler, cluster):
            from .folder_predictions import folder_predictions

            parts = folder_predictions(fitted, data, request)
        else:
            parts = iter([prediction.predictions(fitted, data, request)])
        chunks = (prediction_output.as_json if as_json else prediction_output.as_csv)(parts)
        if output is not None:
            write_atomically(output, chunks)
        for chunk in chunks:  # none is left once a file has taken them
            typer.echo(chunk, nl=False)


@app.command(epilog="Example: declarative-learn separable iris --positive-class virginica")
def separable(
    data: o.Data,
    target: o.Target = None,
    positive_class: o.PositiveClass = None,
    drop: o.Drop = None,
    solver: Annotated[str, typer.Option(help="What decides. `solvers` lists them.")] = "auto",
    time_limit: o.TimeLimit = None,
    as_json: o.Json = False,
    file_format: o.FileFormat = None,
    sheet: o.Sheet = None,
    separator: o.Separator = None,
    decimal: o.Decimal = ".",
    encoding: o.Encoding = "utf-8",
    skip_rows: o.SkipRows = 0,
    header: o.Header = True,
    missing: o.OnMissing = None,
    text: o.Text = None,
) -> None:
    """Say whether a plane separates the classes.

    If so, print the plane and its margin. If not, print the rows in conflict, and exit with code 3.
    """
    from .columns import missing_rule
    from .examples import load_examples
    from .separable import verdict
    from .tables import Dialect
    from .target import Labels

    with plain_errors():
        dialect = Dialect(separator, decimal, encoding, skip_rows, header, file_format, sheet)
        examples = load_examples(
            data, dialect, Labels(target, positive_class), drop or [], missing_rule(missing, False), text or []
        )
        facts, paragraphs, code = verdict(examples, solver, time_limit)
    say(*([json_text(facts)] if as_json else [examples.description, *paragraphs]))
    raise typer.Exit(code)


@app.command()
def compare(
    data: o.Data,
    target: o.Target = None,
    positive_class: o.PositiveClass = None,
    drop: o.Drop = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for each solve.")] = 3.0,
    all_learners: Annotated[bool, typer.Option("--all", help="Also rules, trees, networks and more.")] = False,
    report: o.Report = None,
    as_json: o.Json = False,
    file_format: o.FileFormat = None,
    sheet: o.Sheet = None,
    separator: o.Separator = None,
    decimal: o.Decimal = ".",
    encoding: o.Encoding = "utf-8",
    skip_rows: o.SkipRows = 0,
    header: o.Header = True,
    missing: o.OnMissing = None,
    text: o.Text = None,
) -> None:
    """Fit each formulation with each solver that can take it, and print one table.

    A quarter of the rows are held out. Columns are standardised, and C is 1.
    """
    from . import compare as comparison
    from .columns import missing_rule
    from .examples import load_examples
    from .tables import Dialect
    from .target import Labels

    with plain_errors():
        require_safe_outputs([report], [data])
        require_no_table_lost(report)
        _require_plots(report)
        dialect = Dialect(separator, decimal, encoding, skip_rows, header, file_format, sheet)
        examples = load_examples(
            data, dialect, Labels(target, positive_class), drop or [], missing_rule(missing, False), text or []
        )
        found = comparison.compare(examples, time_limit, all_learners)
        if as_json:
            say(json_text(found.facts()))
        else:
            show(found.table())
        if report is not None:
            from .report import compare_report

            description = f"{found.description}. {found.method}"
            write_atomically(report, compare_report(description, found.results, found.programs, found.solutions))


@app.command()
def lp(
    file: Annotated[Path, typer.Argument(help="An .mps or .lp file, which may be gzipped.")],
    solver: Annotated[str, typer.Option(help="What finds the planes: perceptron, or any that takes an LP.")] = "auto",
    time_limit: o.TimeLimit = None,
    as_json: o.Json = False,
) -> None:
    """Solve a linear program by separating red points from blue ones."""
    from . import lp as linear_program

    with plain_errors():
        facts, text, is_proven = linear_program.report(file, solver, time_limit)
    say(json_text(facts) if as_json else text)
    raise typer.Exit(ExitCode.DONE if is_proven else ExitCode.UNPROVEN)


@app.command()
def solvers(as_json: o.Json = False) -> None:
    """List the backends, and what each can do."""
    from . import solver_list

    rows, headings = solver_list.rows(), solver_list.HEADINGS
    if as_json:
        say(json_text({"solvers": [dict(zip(headings, row, strict=True)) for row in rows]}))
        return
    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*row)
    show(table)
