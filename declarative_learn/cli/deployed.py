"""What `fit` writes beside the model: a scorecard, and SQL."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .prediction_output import csv_lines
from .target import good_label


@dataclass(frozen=True)
class Deployment:
    scorecard: Path | None
    good: str | None
    sql: Path | None
    dialect: str | None

    def __post_init__(self) -> None:
        if (self.scorecard is None) != (self.good is None):
            raise ValueError("--scorecard and --good go together: the points rise with the odds of that label.")
        if self.dialect is not None and self.sql is None:
            raise ValueError("--dialect is that of --sql. Name a file to write.")

    def files(self, model: Any) -> dict[Path, str]:
        """All are made before any is written."""
        found = {} if self.sql is None else {self.sql: model.to_sql(self.dialect or "sqlite") + "\n"}
        if self.scorecard is not None and self.good is not None:
            card = model.scorecard(good=good_label(getattr(model, "classes_", None), self.good))
            found[self.scorecard] = "".join(csv_lines([card.columns, *card.to_numpy(object)]))
        return found
