"""What is left of the user's code in a loaded model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass(frozen=True)
class HandWritten:
    parameter: str  # of the estimator, that held the code
    name: str

    def __call__(self, *_: Any) -> NoReturn:
        self.refuse()

    def refuse(self) -> NoReturn:
        raise ValueError(
            f"This model was loaded from a file, which keeps only the name of the hand-written {self.name!r}. "
            f"It can predict. To fit it again, first call set_params({self.parameter}=...)."
        )
