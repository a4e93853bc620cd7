"""Pictures of models and programs. Each takes `ax=None` and returns a matplotlib Axes. They need the `plot` extra."""

from .boundary import decision_boundary
from .card import risk
from .coefficients import regularization_path, weights
from .curves import losses, traces
from .effect import effect
from .hulls import conflict
from .lift import circle_lift
from .regression import fitted
from .trade_off import trade_off

__all__ = [
    "circle_lift",
    "conflict",
    "decision_boundary",
    "effect",
    "fitted",
    "losses",
    "regularization_path",
    "risk",
    "traces",
    "trade_off",
    "weights",
]
