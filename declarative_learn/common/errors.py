"""The library's exceptions, and the wording that they share."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InfeasibleError(ValueError):
    """No model satisfies the constraints. `conflict` holds a minimal set that cannot hold together.

    Parameters
    ----------
    message : str
        What cannot hold.
    conflict : Conflict, optional
        The constraints and rows at fault.

    Attributes
    ----------
    conflict : Conflict or None
        Its `constraints` are names, and its `rows` are positions.
    """

    def __init__(self, message: str, conflict: Any = None) -> None:
        super().__init__(message)
        self.conflict = conflict


class UnboundedError(ValueError):
    """The program has no finite optimum."""


class UnsupportedError(ValueError):
    """The solver or file format cannot take this program."""


class SolverError(RuntimeError):
    """The solver gave no usable point."""


def pulls_all_rows(what: str, cure: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} would pull all the rows of a Dask collection to this process. {cure + ' ' * bool(cure)}If the data "
        "fit in memory, call .compute() on them first."
    )


def listing(items: Iterable[object], limit: int = 12) -> str:
    """The items' reprs, cut short after `limit`."""
    shown = [repr(item) for item in items]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def unknown_name(what: str, name: object, known: Iterable[object]) -> ValueError:
    """The error for a name that is not among `known`, with its near matches."""
    choices = list(known)
    by_spelling = {str(choice).lower(): choice for choice in choices}
    near = [by_spelling[match] for match in get_close_matches(str(name).lower(), by_spelling)]
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    return ValueError(f"Unknown {what} {name!r}.{hint} The choices are {listing(choices, 20) or 'none'}.")
