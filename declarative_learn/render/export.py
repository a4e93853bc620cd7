"""The program in the user's own units, for other tools: a CVXPY problem, or an LP or MPS file."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.errors import UnsupportedError
from ..common.types import Constraint, Expression
from ..compile.canonical import Canonical
from ..compile.features import term_needing
from ..compile.integer_formulation import Formulation
from ..compile.lower import Forms
from ..compile.restate import over_features
from ..numerics.conic import Feature, row_max
from ..statement.statement import Statement, as_expression
from ..statement.terms import LossSum, RowValues, substitute
from .file_formats import NamedProgram, lp_lines, mps_lines

_SMALLEST_ENTRY = 1e-9  # HiGHS drops anything smaller as it reads a file
_INFINITE = 1e20  # to most readers


def written_out(statement: Statement) -> Statement:
    """With counts as binary variables, and a kernel as features."""
    return over_features(Formulation(statement).with_binaries() if statement.is_integer else statement)


def to_cvxpy(statement: Statement) -> tuple[cp.Problem, dict[int, str]]:
    """The problem, and the name of each of its constraints by id."""
    for name in statement.rates:
        raise UnsupportedError(
            f"The rate constraint {name!r} is met by a search, and has no convex form to export. Leave it out."
        )
    data, expansions = statement.data, {}
    definitions: list[tuple[str, Constraint]] = []

    def loss_sum(atom: LossSum) -> Expression:
        term, margins = atom.terms(data)[0], as_expression(statement, atom.loss._argument_kind, atom.rows)
        weights, target = (
            data.at(data.weights, atom.rows),
            None if term.target is None else data.at(term.target, atom.rows),
        )
        if not atom.loss._has_slacks:
            losses = atom.loss._conic_form(margins, target)
            return weights[: losses.size] @ losses
        slack = cp.Variable(margins.size, name=f"xi{len(definitions) // 2 or ''}")
        definitions.extend([("hinge", margins >= term.loss.level - slack), ("slack", slack >= 0)])
        return weights @ slack

    def row_values(atom: RowValues) -> Expression:
        flat = as_expression(statement, atom.of, atom.rows)
        return flat if atom.ndim == 1 else cp.reshape(flat, atom.shape, order="F")

    def expand(part: Any) -> Expression | None:
        if isinstance(part, RowValues | LossSum) and id(part) not in expansions:
            expansions[id(part)] = loss_sum(part) if isinstance(part, LossSum) else row_values(part)
        return expansions.get(id(part))

    objective = 0 if statement.objective is None else substitute(statement.objective, expand)
    stated = [(name, substitute(c, expand)) for name, block in statement.blocks.items() for c in block]
    named = definitions + stated
    problem = cp.Problem((cp.Maximize if statement.maximize else cp.Minimize)(objective), [c for _, c in named])
    return problem, {constraint.id: name for name, constraint in named}


def write(statement: Statement, path: str | os.PathLike[str]) -> None:
    target, forms = Path(path), Forms(statement)
    if target.suffix.lower() not in (".lp", ".mps"):
        raise ValueError(f"Cannot tell the format of {target.name!r}. End the name with .lp or .mps.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {str(target)!r}: its folder does not exist.")
    for feature in Feature:
        if feature in forms.features - {Feature.QUADRATIC, Feature.INTEGER}:
            raise UnsupportedError(
                f"{term_needing(statement, feature)} needs {feature.value}, which LP and MPS files lack. "
                "Use to_cvxpy()."
            )
    lines = (lp_lines if target.suffix.lower() == ".lp" else mps_lines)(_named_program(statement))
    # Written beside the target and then moved, so that a failure never leaves half a file in place of a whole one.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "program")
        with draft.open("w", encoding="ascii") as file:
            file.writelines(line + "\n" for line in lines)
        os.replace(draft, target)


def _named_program(statement: Statement) -> NamedProgram:
    problem, block_names = to_cvxpy(statement)
    sense = -1.0 if statement.maximize else 1.0
    canonical = Canonical(sense * problem.objective.expr + 0 * cp.sum(statement.w), problem.constraints)
    conic, A = canonical.conic, canonical.conic.A.tocsc()
    if ((largest := row_max(A.T)) > 0).any() and largest[largest > 0].min() < _SMALLEST_ENTRY:
        raise ValueError("A column's values are all below 1e-9, and a reader would lose them. Rescale it first.")
    if any((np.abs(part) >= _INFINITE).any() for part in (A.data, conic.c, conic.P.data, conic.b[: conic.cones.zero])):
        raise ValueError("The program has factors of 1e20 or more, which a reader takes as infinite. Rescale it first.")

    # Both formats limit a name's characters. The leading position keeps names distinct once they are cleaned.
    columns = [f"t{j}" for j in range(conic.size)]
    for variable in [*problem.variables(), statement.w]:
        for k, column in enumerate(canonical.columns(variable)):
            if variable is statement.w:
                k = int(np.ravel_multi_index(np.unravel_index(k, variable.shape, order="F"), variable.shape))
                columns[column] = f"w{k}" + (f"_{_plain(statement.data.names[k])}" * statement.data.has_labels)
            elif variable is statement.b:
                columns[column] = f"b{k}" if variable.ndim else "b"
            else:
                columns[column] = f"v{column}_{_plain(variable.name())}_{k}"
    rows = [f"r{i}" for i in range(len(conic.b))]
    for key, positions in canonical.per_constraint(np.arange(len(rows), dtype=float)).items():
        for i in np.abs(positions).astype(int) if key in block_names else ():
            rows[i] = f"r{i}_{_plain(block_names[key])}"
    return NamedProgram(conic, statement.maximize, columns, rows)


def _plain(name: object) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", str(name))[:40]
