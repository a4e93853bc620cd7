"""Output and errors. The user's text is never read as markup."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console, RenderableType

BAD_INPUT = 2


def show(renderable: RenderableType) -> None:
    # Wider than any table here, so that a narrow terminal wraps lines and never cuts figures short.
    Console(markup=False, emoji=False, highlight=False, width=200).print(renderable)


def note(message: str) -> None:
    typer.echo(message, err=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        note(f"Error: {error}")
        raise typer.Exit(BAD_INPUT) from error
