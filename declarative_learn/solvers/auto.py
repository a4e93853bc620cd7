"""`solver="auto"`: the one table of methods, best first. Each is for when the check has refused those before it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..compile.lower import Forms
from ..data.design import Design
from .backends.clarabel import PolishedClarabel
from .backends.scs import SCS
from .base import Method
from .first_order.scipy_methods import LBFGS
from .least_squares import LeastSquares
from .newton.fast_path import MAX_HESSIAN_ORDER, FastPath, is_full_quadratic
from .precise.solver import PrecisePath
from .registry import integer_solver, unsupported
from .wide.solver import WidePath

_MANY_COLUMNS = 500  # with fewer, a Hessian is cheap whatever the rows
_BRIEF = 100_000  # matrix entries; SCS sometimes succeeds at once, but would take minutes to fail
_MANY_L1 = 300  # weights; the fast path pays for each that an L1 penalty leaves at 0


@dataclass(frozen=True)
class _Route:
    method: Callable[[Forms], Method]
    why: str = ""  # by default, what has ruled out the routes before it
    suits: Callable[[Forms], bool] = lambda forms: True
    is_only: bool = False  # where it suits, no later route can serve
    is_second_try: bool = False


def has_many_columns(design: Design) -> bool:
    """Too many for a Hessian to be worth its cost."""
    return design.size > MAX_HESSIAN_ORDER or (design.size > _MANY_COLUMNS and 2 * design.size > design.n_rows)


def _is_wide(forms: Forms) -> bool:
    size = forms.compact.design.size
    if has_many_columns(forms.compact.design) or (size > _MANY_COLUMNS and FastPath().refusal(forms)):
        return True
    return size > _MANY_L1 and len(forms.compact.weights_under_l1()) > _MANY_L1


def _is_brief(forms: Forms) -> bool:
    return forms.expanded.standardised.conic.A.nnz + forms.compact.design.size * len(forms.compact.bounds) <= _BRIEF


_TABLE = (
    _Route(lambda _: LBFGS(), "the loss is not convex", lambda forms: not forms.statement.is_convex, is_only=True),
    _Route(
        integer_solver,
        "the program has integer variables",
        lambda forms: bool(forms.compact.conic.integer.size),
        is_only=True,
    ),
    _Route(lambda _: LeastSquares(), "there is no constraint or penalty", lambda forms: forms.compact.is_least_squares),
    _Route(
        lambda _: PrecisePath(),
        "some cells lie far from the rest of their column",
        lambda forms: forms.compact.design.has_far_cells() and not _is_wide(forms),
    ),
    _Route(lambda _: WidePath(), "there are many columns", _is_wide),
    _Route(lambda _: FastPath(), "the rows can be summarised", lambda forms: not is_full_quadratic(forms.compact)),
    _Route(lambda _: PrecisePath(), is_second_try=True),
    _Route(lambda _: FastPath(), "the quadratic is dense", lambda forms: is_full_quadratic(forms.compact)),
    _Route(lambda _: PolishedClarabel()),
    _Route(lambda _: PrecisePath()),
    _Route(lambda _: SCS(max_iter=2_000), suits=_is_brief),
)


def routes(forms: Forms) -> Iterator[tuple[Method, str]]:
    """The methods to try, each with the reason for it."""
    data, tried, obstacles = forms.statement.data, list[str](), list[str]()
    for route in _TABLE:
        if (
            (route.is_second_try and not tried)
            or not route.suits(forms)
            or (method := route.method(forms)).name in tried
        ):
            continue
        why = route.why or ", and ".join(obstacles)
        if method.needs_every_row and data.access.is_limited and (forms.statement.losses or len(forms.compact.bounds)):
            if tried and not route.why:
                return
            if route.is_only or not route.why:
                data.require_every_row(f"A direct solve, which is needed since {why},")
        elif obstacle := method.refusal(forms):
            if route.is_only:
                raise unsupported(forms, obstacle)
            obstacles.insert(0, obstacle)
        else:
            yield method, f"the answer of {tried[-1]} was not certified" if tried else why
            tried.append(method.name)
            if route.is_only:
                return
