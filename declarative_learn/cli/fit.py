"""State one formulation on a file, solve it, and say what came of it."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ..common.errors import InfeasibleError, SolverError, UnboundedError
from ..data.encoding import TableEncoding
from ..data.intake import NumberedLabels
from ..diagnose import explain
from ..models.risk_score import RiskScore
from ..program.builder import Program
from ..review.fit_page import name_columns
from ..statement.solution import Solution, Status
from . import evidence
from .console import ExitCode, in_options
from .examples import Examples, in_words
from .rules import note_idle_signs, running

_SOFTER = "--model soft-svm or --model logistic"


def another_try(solution: Solution) -> str:
    return "Raise --time-limit." if "time" in solution.solver_status.lower() else "Try another --solver."


@dataclass(frozen=True)
class Fit:
    examples: Examples
    program: Program
    solution: Solution
    model: Any  # None if there is no usable answer

    @property
    def exit_code(self) -> ExitCode:
        status = self.solution.status
        if status is Status.OPTIMAL or (status is Status.FEASIBLE and not self.solution._stopped_short):
            return ExitCode.DONE
        proven = {Status.INFEASIBLE: ExitCode.INFEASIBLE, Status.UNBOUNDED: ExitCode.UNBOUNDED}
        return proven.get(status, ExitCode.UNPROVEN)

    @property
    def message(self) -> str:
        said = in_options(self.solution.message)
        if self.exit_code is ExitCode.INFEASIBLE:
            return self._why_infeasible() or said
        if self.exit_code is ExitCode.UNBOUNDED:
            cure = "Give a finite --C, bound those weights with --constraints, or "
            cure += "--drop" if isinstance(self.examples.encoding, TableEncoding) else "remove"
            said = said.replace("Add a penalty (a finite C), bound those weights, or drop", cure)
            return said.replace("add a penalty (a finite C)", "give a finite --C")
        if self.exit_code is ExitCode.UNPROVEN:
            judge = "`declarative-learn separable`" if self.examples.is_binary else "--model separator"
            doubt = f" If the classes overlap ({judge} tells), use {_SOFTER}."
            return f"{said} {another_try(self.solution)}{doubt * ('margins' in self.solution.slacks)}"
        return said

    def _why_infeasible(self) -> str:
        if (conflict := self.solution.conflict) is None or not conflict.constraints:
            return ""
        places = evidence.conflict_places(self.examples, conflict)
        if conflict.constraints == ["margins"] and places:
            return f"The classes cannot be separated: {places} conflict. Check their labels, or use {_SOFTER}."
        amounts = ", ".join(f"{name!r} by {amount:.6g}" for name, amount in (conflict.relaxation or {}).items())
        return (
            f"These constraints cannot hold together{f' on {places}' * bool(places)}: "
            f"{explain.named(conflict.descriptions or {}, conflict.constraints)}. Loosen or remove one, in "
            "--constraints, --increasing, --decreasing, --nonnegative or "
            f"--nonpositive{f', or use {_SOFTER}' * ('margins' in conflict.constraints)}."
            + f" The smallest relaxation loosens {amounts}."
            * bool(amounts)
        )

    def report(self, source: str) -> str:
        from .report import fit_report  # it needs matplotlib, which is an extra

        examples, model = self.examples, copy.copy(self.model)
        model.solution_ = replace(model.solution_, message=self.message)
        return fit_report(source, model, examples.X, in_words(examples.y, examples.classes), examples.row_data)

    @property
    def _weights(self) -> tuple[Any, Any]:
        """As the model has them: under --bins, each column's are measured from their mean."""
        return self.model._weights(self.program, self.solution) if self.model is not None else (None, None)

    def facts(self) -> dict[str, Any]:
        s, examples, is_fitted, (w, b) = self.solution, self.examples, self.model is not None, self._weights
        figures = examples.tally(self.model).facts() if is_fitted else {"accuracy": None}
        return {
            "status": s.status,
            "message": self.message,
            "rows": examples.shape[0],
            "features": examples.shape[1],
            "classes": examples.classes,
            "program": str(self.program),
            "kind": self.program.kind,
            **{name: getattr(s, name) for name in ("solver", "objective", "gap", "violation", "time")},
            **{f"training_{name}": value for name, value in figures.items()},
            "weights": None if w is None else evidence.by_name(examples, w),
            **({"points": evidence.by_name(examples, self.model.points_)} if isinstance(self.model, RiskScore) else {}),
            "intercept": evidence.by_class(examples, b) if is_fitted else None,
            "constraints": s.constraint_table().to_dict("index") if is_fitted else None,
            "conflict": s.conflict and evidence.conflict_facts(examples, s.conflict),
        }

    def paragraphs(self) -> list[str]:
        s = self.solution
        figures = {"objective": (s.objective, ".10g"), "gap": (s.gap, ".1e"), "violation": (s.violation, ".1e")}
        lines = [
            ("status", str(s.status)),
            *((k, format(v, spec)) for k, (v, spec) in figures.items() if v is not None),
        ]
        lines.append(("solver", s.solver))
        if self.model is None:
            return [self.examples.description, str(self.program), evidence.aligned(lines)]
        assert s.b is not None
        tally = self.examples.tally(self.model)
        lines.append((tally.heading, f"{tally} on the training rows"))
        if self.exit_code is ExitCode.DONE and self.message:
            lines.append(("note", self.message))
        table = s.constraint_table().dropna(axis="columns", how="all").rename_axis(None)
        return [
            self.examples.description,
            str(self.program),
            evidence.aligned(lines),
            table.to_string(float_format="{:.6g}".format, na_rep="-") if self.model.constraints else "",
            "Under a kernel, no column has a weight."
            if s.w is None
            else str(self.model)
            if isinstance(self.model, RiskScore)
            else evidence.weights_text(self.examples, *self._weights),
        ]


def fit(model: Any, examples: Examples, rules_file: Path | None) -> Fit:
    if examples.offset is not None:  # as the file spells it
        model.set_params(offset=examples.offset)
    note_idle_signs(model, examples)
    with running(rules_file):
        y = NumberedLabels(examples.y, examples.classes) if examples.is_binary else examples.y
        p = model.program(examples.X, y, row_data=examples.row_data)
    examples = replace(examples, terms=p._data.terms)
    solution = name_columns(p, examples.names).solve(model.solver, tol=model.tol, time_limit=model.time_limit)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # `message` says it in options
            model._adopt(examples.X, p, solution, p._data)
    except (InfeasibleError, UnboundedError, SolverError):
        return Fit(examples, p, solution, None)
    model._encoding = examples.encoding
    return Fit(examples, p, solution, model)
