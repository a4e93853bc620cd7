"""Confidence intervals for a counted rate, a gap or a ratio, with the model held fixed."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ..common.types import Array
from ..statement.rates import RateLimit


def rate_interval(limit: RateLimit, rates: Array, alpha: float) -> tuple[float, float]:
    """Which two groups lie furthest apart is itself uncertain, so all the pairs share `alpha` (Bonferroni)."""
    sizes, count = limit.sizes, len(limit.sizes)
    z, is_pair = ndtri(1 - alpha / max(count * (count - 1), 2)), ~np.eye(count, dtype=bool)
    low, high = _wilson(rates, sizes, z)
    if limit.kind == "gap":  # Newcombe's, for each difference
        differences, falls, rises = rates[:, None] - rates, (rates - low)[:, None], (high - rates)[:, None]
        low, high = differences - np.hypot(falls, rises.T), differences + np.hypot(rises, falls.T)
        low, high = low[is_pair].max(), high[is_pair].max()
    elif limit.compares_groups:  # Katz's, for each ratio, with half a row added to every count
        counts = (rates if limit.kind == "ratio" else 1 - rates) * sizes + 0.5
        logs, variances = np.log(counts / (sizes + 0.5)), np.maximum(1 / counts - 1 / (sizes + 1), 0.0)
        ratios, reach = logs[:, None] - logs, z * np.sqrt(variances[:, None] + variances)
        low, high = np.exp((ratios - reach)[is_pair].min()), np.exp((ratios + reach)[is_pair].min())
    value = float(limit.achieved(rates))
    return float(np.clip(low, 0.0, value).item()), float(np.clip(high, value, 1.0).item())


def _wilson(rates: Array, sizes: Array, z: float) -> tuple[Array, Array]:
    middle, reach = rates + z**2 / (2 * sizes), z * np.sqrt(rates * (1 - rates) / sizes + z**2 / (4 * sizes**2))
    return (middle - reach) / (1 + z**2 / sizes), (middle + reach) / (1 + z**2 / sizes)
