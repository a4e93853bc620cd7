"""A cap on a norm or a loss, on wide data: search for the multiplier at which a penalty does the same.

Each penalised fit is proved, so its bound less the multiplier times the limit bounds the capped program. A mix of
the fits on either side of the limit meets it, and by convexity every other constraint too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..common.types import Array, Constraint
from ..compile.caps import Cap, as_cap
from ..compile.lower import lower
from ..solvers.base import Settings
from ..statement.solution import Solution, Standing, Status
from ..statement.statement import Point, Statement
from ..verify.point import Examined, examine, point_at, room_in
from ..verify.verdict import verdict

_MOST_FITS = 40
_STRIDE = 30.0  # the most by which the multiplier changes, until the limit lies between two fits


@dataclass(frozen=True)
class _Fit:
    multiplier: float
    solution: Solution
    point: Point
    cost: float  # without the penalty
    level: float  # of what is capped
    bound: float  # on the capped program


def solve_capped(
    statement: Statement, solve: Callable[[Statement, Settings], Solution], settings: Settings
) -> Solution | None:
    """None if there is no such cap, or the search fails, as it does where no point meets the cap."""
    cap = next(filter(None, (as_cap(each, statement.w) for each in statement.constraints)), None)
    if cap is None or not statement.is_convex:
        return None
    rest = replace(statement, blocks={str(c.id): (c,) for c in statement.constraints if c is not cap.constraint})
    lowered, bound = lower(rest), 0.0 if statement.cost.is_nonneg() else -np.inf
    fits, found, multiplier, share = list[_Fit](), None, 1.0, 1.0
    while len(fits) < _MOST_FITS and multiplier < 1e15:
        cost = statement.cost + multiplier * cap.expression if multiplier else statement.cost
        penalised = replace(rest, objective=cost, maximize=False)
        s = solve(penalised, replace(settings, tol=settings.tol * share / 4, verbose=False, enough=-np.inf))
        if s._point is None or s.objective is None or s.violation is None or s.violation > settings.tol:
            break
        level, size = float(s._point.value(cap.expression)), max(abs(s.objective), lowered.least_term)
        least = s.objective - s.gap * size - multiplier * cap.limit if s.gap is not None and s.gap >= 0 else -np.inf
        fits.append(_Fit(multiplier, s, s._point, float(s._point.value(statement.cost)), level, least))
        bound = max(bound, least)
        settings.report(f"multiplier {multiplier:<12.6g}  level {level:<14.8g}  bound {bound:.10g}")
        over, under = _bracket(fits, cap.limit)
        if under is not None:
            found = examine(lowered, _mixed(rest, over, under, cap.limit), tol=settings.tol)
            if found.gap(bound) <= settings.tol:
                break
        if s.status is not Status.OPTIMAL or settings.expired or not multiplier:
            break
        share = float(np.clip(abs(fits[-1].cost) / size, 1e-3, 1.0))
        multiplier = _next_multiplier(fits, cap.limit)
    if found is None or not (found.gap(bound) <= settings.tol or settings.expired):
        return None
    return _solution(statement, cap, max(fits, key=lambda fit: fit.bound), found, bound, settings.tol)


def _bracket(fits: list[_Fit], limit: float) -> tuple[_Fit | None, _Fit | None]:
    """The nearest fit that passes the limit, and the nearest that does not."""
    over = max((fit for fit in fits if fit.level > limit), key=lambda fit: fit.multiplier, default=None)
    return over, min((fit for fit in fits if fit.level <= limit), key=lambda fit: fit.multiplier, default=None)


def _mixed(statement: Statement, over: _Fit | None, under: _Fit, limit: float) -> Point:
    share = 0.0 if over is None else (limit - under.level) / (over.level - under.level)
    inside, outside = under.point, (over or under).point
    others = {key: value + share * (outside.others[key] - value) for key, value in inside.others.items()}
    return point_at(
        statement, inside.w + share * (outside.w - inside.w), inside.b + share * (outside.b - inside.b), others
    )


def _next_multiplier(fits: list[_Fit], limit: float) -> float:
    """By the secant through the last two fits, in logarithms; failing that, where the bracket's two cost the same."""
    (over, under), last = _bracket(fits, limit), fits[-1]
    guess = np.nan
    if len(fits) > 1 and min(last.level, fits[-2].level) > 0 and last.level != fits[-2].level:
        power = np.log(last.multiplier / fits[-2].multiplier) / np.log(last.level / fits[-2].level)
        guess = (
            last.multiplier * np.exp(np.clip(power * np.log(limit / last.level), -100, 100)) if power < 0 else np.nan
        )
    if over is None or under is None:
        has_stalled = over is None and len(fits) > 1 and abs(last.level - fits[-2].level) < 1e-3 * last.level
        if has_stalled:
            return 0.0  # the cap does not seem to bind
        factor = np.nan_to_num(guess / last.multiplier, nan=0.25 if over is None else 4.0)
        return last.multiplier * float(np.clip(factor, *((1 / _STRIDE, 0.9) if over is None else (1.1, _STRIDE))))
    tie = (under.cost - over.cost) / (over.level - under.level)
    is_smooth = all(atom.loss._row_curves()[0].is_smooth for atom in last.point.statement.losses)
    trials = [guess] * bool(is_smooth or len(fits) % 2) + [tie, np.sqrt(over.multiplier * under.multiplier)]
    return float(next((each for each in trials if over.multiplier < each < under.multiplier), last.multiplier))


class _Part(NamedTuple):
    """What a solution says of one constraint."""

    slacks: Array
    duals: Array
    binds: bool
    shadow_price: float


def _solution(statement: Statement, cap: Cap, best: _Fit, found: Examined, bound: float, tol: float) -> Solution:
    """With the constraints back in their blocks. The multipliers are those that gave the bound."""
    point, inner, gap = replace(found.point, statement=statement), best.solution, found.gap(bound)
    worth = float(best.bound >= bound)  # where the bound is that a cost is never negative, every multiplier is 0
    room, multiplier = room_in(point.fix(cap.constraint)) + 0.0, worth * best.multiplier
    binds = bool(room[0] <= (np.sqrt(tol) if multiplier * cap.limit > tol * found.size else tol) * cap.stated_limit)

    def about(each: Constraint) -> _Part:
        if each is cap.constraint:
            return _Part(room, np.array([dual := multiplier * cap.slope * binds]), binds, dual)
        duals, standing = inner.duals.get(key := str(each.id), np.zeros(0)), inner._standings[key]
        return _Part(found.rooms[each.id], worth * duals, found.binding[key], worth * standing.shadow_price)

    blocks = {name: [about(each) for each in block] for name, block in statement.blocks.items()}
    is_proved = gap <= tol
    evidence: dict[str, Any] = found.evidence() | {
        "gap": max(gap, 0.0) if -tol <= gap else gap,
        "violation": max(found.violation, -room[0] / cap.stated_limit),
        "slacks": {name: np.concatenate([part.slacks for part in parts]) for name, parts in blocks.items()},
        "duals": {name: np.concatenate([part.duals for part in parts]) for name, parts in blocks.items()},
        "row_duals": None if inner.row_duals is None else worth * inner.row_duals,
        "message": inner.message
        if is_proved
        else f"The time ran out. The point is feasible, but the gap is {gap:.1e}.",
        "_standings": {
            name: Standing(any(part.binds for part in parts), sum(part.shadow_price for part in parts))
            for name, parts in blocks.items()
        },
        "_point": point,
        "_stopped_short": not is_proved,
        "_state": None,
    }
    return verdict(inner, tol, **evidence)
