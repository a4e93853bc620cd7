"""The `declarative-learn` command."""

from .app import app

__all__ = ["app"]
