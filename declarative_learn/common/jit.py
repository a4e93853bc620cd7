"""Compile loops with Numba. Importing it takes a while, so import a module of loops late, and `alone`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from .process import held_across_forks

held_across_forks(global_compiler_lock)
inlined = numba.njit(inline="always")


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_loop(loop: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(loop)
        except RuntimeError:  # no folder can be written to
            return numba.njit(nogil=True, **options)(loop)

    return compile_loop
