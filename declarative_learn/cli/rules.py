"""The constraints of `fit`: signs and directions from options, and anything else from the user's Python file."""

from __future__ import annotations

import math
import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

from ..common.errors import listing
from ..constraints import Monotone, Sign
from ..data.encoding import TableEncoding
from .console import note
from .examples import Examples
from .target import label_positions


@contextmanager
def running(file: Path | None) -> Iterator[None]:
    """Whatever the user's code raises becomes a message with its line, and what it prints stays out of the result."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        if file is None:
            raise
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f"{file}, line {lines[-1]}: " if lines else f"With --constraints {file}: "
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise ValueError(" ".join([f"{where}{kind}{error}", *getattr(error, "__notes__", [])])) from error


def read_rules(file: Path | None) -> dict[str, Any]:
    if file is None:
        return {}
    if not file.is_file():
        raise ValueError(f"There is no file {str(file)!r}. --constraints takes a Python file.")
    with running(file):
        rules = runpy.run_path(str(file)).get("constraints")
    if isinstance(rules, list | tuple):
        rules = {f"constraint_{k}": rule for k, rule in enumerate(rules)}
    elif callable(rules):
        rules = {file.stem: rules}
    if not isinstance(rules, Mapping) or not rules:
        raise ValueError(
            f"{file} must define `constraints`: a function of the program, or a list or dict of them, as in "
            'constraints = {"age is a risk": lambda p: p.weight("age") >= 0}.'
        )
    return dict(rules)


def with_options(rules: dict[str, Any], examples: Examples, by_option: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    signs = {f"{option} {name}": _rule(examples, option, name) for option in by_option for name in by_option[option]}
    if shared := signs.keys() & rules.keys():
        raise ValueError(f"An option and --constraints both name a constraint {shared.pop()!r}. Rename the latter.")
    return signs | rules


def note_idle_signs(model: Any, examples: Examples) -> None:
    """Every category has a weight, so without a penalty the intercept can take up any shift of them all."""
    if getattr(model, "C", None) != math.inf or not isinstance(examples.encoding, TableEncoding):
        return
    signs = [rule for rule in (model.constraints or {}).values() if isinstance(rule, Sign)]
    for column, known in examples.encoding.categories.items():
        names = {f"{column}={category}" for category in known}
        if any(names & set(sign.positive) for sign in signs) != any(names & set(sign.negative) for sign in signs):
            note(
                f"Without a penalty only differences between the categories of {column!r} count, so signs of one kind "
                "change no prediction. Give another category the opposite sign, or a finite --C."
            )


def _rule(examples: Examples, option: str, text: str) -> Sign | Monotone:
    name, of_class = _column_and_class(examples, option, text)
    if option in ("increasing", "decreasing"):
        return Monotone([examples.ordered_column(name)], option == "increasing", of_class=of_class)
    return Sign(**{"positive" if option == "nonnegative" else "negative": [examples.feature(name)]}, of_class=of_class)


def _column_and_class(examples: Examples, option: str, name: str) -> tuple[str, Any]:
    """With three or more classes, `name` is COLUMN:CLASS. Either part may hold colons of its own."""
    if examples.classes is None or examples.is_binary:
        return name, None
    classes = examples.classes.tolist()
    for colon in (k for k, letter in enumerate(name) if letter == ":"):
        if (position := label_positions(pd.Series([name[colon + 1 :]]), classes)[0]) >= 0:
            return name[:colon], classes[position]
    example = f"{name.rpartition(':')[0] or name}:{classes[-1]}"
    raise ValueError(
        f"With {len(classes)} classes, a column has a weight for each, so a sign names its class, as in "
        f"--{option} {example!r}. The classes are {listing(classes)}."
    )
