"""The constraints of `fit`: signs from options, and anything else from the user's Python file."""

from __future__ import annotations

import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ..constraints import Sign
from .examples import Examples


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


def with_signs(
    rules: dict[str, Any], examples: Examples, nonnegative: Sequence[str], nonpositive: Sequence[str]
) -> dict[str, Any]:
    signs = {f"nonnegative {name}": Sign(positive=[examples.feature(name)]) for name in nonnegative}
    signs |= {f"nonpositive {name}": Sign(negative=[examples.feature(name)]) for name in nonpositive}
    if shared := signs.keys() & rules.keys():
        raise ValueError(f"An option and --constraints both name a constraint {shared.pop()!r}. Rename the latter.")
    return signs | rules
