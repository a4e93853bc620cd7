"""A rule over Boolean features. Each kind says that at least m of its features hold."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ...common.errors import unknown_name
from .examples import in_words

KINDS = ("conjunction", "disjunction", "m_of_n")


def require_kind(kind: Any) -> None:
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown_name("kind of rule", kind, KINDS)


def levels(kind: str, n_features: int) -> range:
    """The values that m can take in a rule on this many features."""
    return {"conjunction": range(n_features, n_features + 1), "disjunction": range(1, 2)}.get(
        kind, range(1, n_features + 1)
    )


@dataclass(frozen=True, repr=False)
class Rule:
    """True where at least `m` of `features` are."""

    kind: str
    features: tuple[Hashable, ...]
    m: int

    def __str__(self) -> str:
        words = [in_words(name) for name in self.features]
        if self.kind == "m_of_n":
            return f"at least {self.m} of {{{', '.join(words)}}}"
        if not words:
            return "never" if self.m else "always"
        return (" and " if self.kind == "conjunction" else " or ").join(words)

    def __repr__(self) -> str:
        return f"<Rule: {self}>"
