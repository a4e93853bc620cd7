"""MPS files, in fixed columns or free."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from .model import DISCRETE, QUADRATIC, SENSES, Limits, LineError, Model, decimal_sum, not_continuous, number

_PREAMBLE = ("NAME", "OBJSENSE", "OBJNAME")
_TABLES = ("ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA")
_REFUSED = {
    **dict.fromkeys(("QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX", "CSECTION"), QUADRATIC),
    **dict.fromkeys(("SOS", "SETS", "INDICATORS"), DISCRETE),
}
_FIXED_FIELDS = re.compile(r" (..) (.{8})  (.{8})  (.{12})   (.{8})  (.{12}) {11}.{8}")  # then a card's number
_FIXED_COMMENT_STARTS = (14, 39)
_MAXIMIZE_COMMENT = re.compile(r"\*\W*\w*sense\W*max", re.IGNORECASE)
_GLPK_HEADING = re.compile(r"\* Format: +(Fixed|Free) MPS")


def read_mps(text: str) -> Model:
    """A file does not say which layout it has. If it fits neither, the reading that got further knows why."""
    errors = []
    for is_fixed in (False, True):
        reader = _Reader(is_fixed)
        try:
            return reader.read(text.rstrip().split("\n"))
        except LineError as error:
            errors.append((reader.line, not is_fixed, error))
    raise max(errors)[-1]


class _Reader:
    def __init__(self, is_fixed: bool) -> None:
        self.is_fixed, self.model = is_fixed, Model()
        self.line, self.section, self.column = 0, "", ""
        self.kinds: dict[str, str] = {}
        self.rows: dict[str, Limits] = {}
        self.sides: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        self.set_names: dict[str, str] = {}
        self.settings: dict[str, tuple[int, str]] = {}
        self.is_integer = self.is_from_glpk = False
        self.maximize_comment = 0

    def error(self, reason: str) -> LineError:
        return LineError(self.line, reason)

    def read(self, lines: list[str]) -> Model:
        for self.line, text in enumerate(lines, 1):
            words = text.split()
            if text.startswith("*") or words[:1] in ([], ["*"]):
                self.is_from_glpk |= bool(_GLPK_HEADING.match(text))
                if _MAXIMIZE_COMMENT.match(text.strip()):
                    self.maximize_comment = self.line
            elif self.section == "ENDATA":
                raise self.error("there is text after ENDATA. Move it up, remove it, or start it with *.")
            elif self.is_heading(text, words):
                self.start_section(words)
            else:
                self.read_data(text, words)
        if self.section != "ENDATA":
            raise self.error("the file stops without ENDATA, and may have been cut short. If it is whole, add ENDATA.")
        return self.finished()

    def is_heading(self, text: str, words: list[str]) -> bool:
        """Free files may indent a heading, or not indent a column that is named like one."""
        word, is_flush = words[0].upper(), not text[0].isspace()
        if word in _PREAMBLE:
            return self.section in ("", *_PREAMBLE) or (len(words) <= 2 and is_flush)
        if word in _REFUSED:
            return len(words) == 1 or (is_flush and len(words) != 3)
        return word in _TABLES and len(words) == 1

    def start_section(self, words: list[str]) -> None:
        if self.section in ("OBJSENSE", "OBJNAME") and self.section not in self.settings:
            raise self.error(f"the {self.section} above has no value. Give it one, or remove it.")
        self.section = words[0].upper()
        if self.section in ("OBJSENSE", "OBJNAME") and words[1:]:
            self.read_setting(words[1:])

    def read_data(self, text: str, words: list[str]) -> None:
        readers: dict[str, Callable[[list[str]], None]] = {
            "ROWS": self.read_row,
            "COLUMNS": self.read_column,
            "RHS": self.read_side,
            "RANGES": self.read_side,
            "BOUNDS": self.read_bound,
        }
        if self.section in _REFUSED:
            raise self.error(_REFUSED[self.section])
        if self.section in ("OBJSENSE", "OBJNAME"):
            self.read_setting(words)
        elif self.section not in readers or len(words) == 1:
            raise self.error(
                f"{words[0][:40]!r} starts no section of a linear program in MPS format. "
                f"The sections are {', '.join(_PREAMBLE + _TABLES)}."
            )
        elif self.section == "COLUMNS" and words[-2].upper() == "'MARKER'":
            if words[-1].upper() not in ("'INTORG'", "'INTEND'"):
                raise self.error(DISCRETE)
            self.is_integer = words[-1].upper() == "'INTORG'"
        else:
            readers[self.section](self.fixed_fields(text) if self.is_fixed else self.free_fields(words))

    def starts_comment(self, word: str) -> bool:
        return word.startswith("$") and word not in self.rows and word not in self.model.variables

    def fixed_fields(self, text: str) -> list[str]:
        """A name may hold spaces. That of a column or a set may be blank, for the same as above."""
        end = next((at for at in _FIXED_COMMENT_STARTS if self.starts_comment(text[at : at + 8].rstrip())), None)
        if not (found := _FIXED_FIELDS.fullmatch(text[:end].rstrip().ljust(80))):
            raise self.error("the fields are out of the fixed columns that the lines above keep to. Line them up.")
        kind, name, *rest = (each.strip() for each in found.groups())
        while rest and not rest[-1]:
            rest.pop()
        return [kind, name, *rest] if kind else [name, *rest]

    def free_fields(self, words: list[str]) -> list[str]:
        """With a blank for a set's name that was left out."""
        fields = words[: next((at for at in range(2, len(words)) if self.starts_comment(words[at])), None)]
        if self.section in self.sides and len(fields) % 2 == 0:
            return ["", *fields]
        if self.section == "BOUNDS" and len(fields) == 2 + (fields[0].upper() not in ("FR", "MI", "PL", "BV")):
            return [fields[0], "", *fields[1:]]
        return fields

    def read_setting(self, words: list[str]) -> None:
        value = " ".join(words)
        if self.section in self.settings:
            raise self.error(f"{self.section} has a second value. Keep one.")
        if self.section == "OBJSENSE" and value.lower() not in SENSES:
            raise self.error(f"{value[:40]!r} is no sense. Write MAX or MIN.")
        self.settings[self.section] = self.line, value

    def read_row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "L", "G", "E"):
            raise self.error("a line of ROWS must have N, L, G or E, and then a name.")
        kind, name = fields
        if name in self.rows:
            raise self.error(f"there is already a row {name!r}. Give each row its own name.")
        self.kinds[name], self.rows[name] = kind.upper(), Limits(self.line, {})

    def entries(self, fields: list[str]) -> list[tuple[str, float]]:
        if len(fields) < 3 or len(fields) % 2 == 0:
            raise self.error(f"a line of {self.section} must have a name, and then pairs of a row and a number.")
        for row in fields[1::2]:
            if row not in self.rows:
                raise self.error(f"there is no row {row!r}. Check its spelling and case, or add it to ROWS.")
        values = (number(self.line, text, is_limit=self.section in self.sides) for text in fields[2::2])
        return list(zip(fields[1::2], values, strict=True))

    def read_column(self, fields: list[str]) -> None:
        entries, self.column = self.entries(fields), fields[0] or self.column
        if not self.column:
            raise self.error("the first column has no name. Give it one.")
        if self.is_integer:
            raise not_continuous(self.line, self.column)
        self.model.variable(self.line, self.column)
        for row, value in entries:
            if self.column in self.rows[row].terms:
                raise self.error(f"{self.column!r} has a second entry in row {row!r}. Keep one, or write their sum.")
            self.rows[row].terms[self.column] = value

    def require_one_set(self, name: str) -> None:
        if name and name != (first := self.set_names.setdefault(self.section, name)):
            raise self.error(
                f"{name!r} is a second {self.section} set, after {first!r}. Keep one, or give both the same name."
            )

    def read_side(self, fields: list[str]) -> None:
        entries = self.entries(fields)
        self.require_one_set(fields[0])
        for row, value in entries:
            if self.sides[self.section].setdefault(row, value) != value:
                raise self.error(f"row {row!r} has a second value in {self.section}. Keep one.")
            if self.section == "RANGES" and self.kinds[row] == "N":
                raise self.error(f"{row!r} is an N row, and can have no range. Make it L, G or E, or remove this.")
            self.rows[row].line = self.line

    def read_bound(self, fields: list[str]) -> None:
        kind = fields[0].upper()
        if kind in ("BV", "LI", "UI", "SC", "SI") and len(fields) > 2:
            raise not_continuous(self.line, fields[2])
        if kind in ("LO", "UP", "FX") and len(fields) == 4:
            value = number(self.line, fields[3], is_limit=True)
            low, high = None if kind == "UP" else value, None if kind == "LO" else value
        elif kind in ("FR", "MI", "PL") and len(fields) in (3, 4):  # CBC adds a number, which means nothing
            low, high = None if kind == "PL" else -math.inf, None if kind == "MI" else math.inf
        else:
            raise self.error(
                "a line of BOUNDS must have LO, UP, FX, FR, MI or PL, a set's name, a column and, "
                "for the first three, a number."
            )
        self.require_one_set(fields[1])
        if (bounds := self.model.variables.get(fields[2])) is None:
            raise self.error(f"there is no column {fields[2]!r}. Check its spelling and case, or add it to COLUMNS.")
        for side, old, new in (("lower", bounds.low, low), ("upper", bounds.high, high)):
            if None not in (old, new) and old != new:
                raise self.error(f"{fields[2]!r} has another {side} bound above. Keep one.")
        bounds.low, bounds.high = bounds.low if low is None else low, bounds.high if high is None else high
        bounds.line = self.line

    def finished(self) -> Model:
        self.choose_sense()
        self.choose_objective()
        for name, row in self.rows.items():
            if (kind := self.kinds[name]) == "N":
                continue
            side = self.sides["RHS"].get(name, 0.0)
            width = self.sides["RANGES"].get(name, 0.0 if kind == "E" else math.inf)
            reach = {"L": -abs(width), "G": abs(width), "E": width}[kind]
            far = reach if math.isinf(reach) else decimal_sum(side, reach)
            row.low, row.high = (far, side) if reach < 0 else (side, far)
            self.model.rows.append(row)
        return self.model

    def choose_sense(self) -> None:
        if "OBJSENSE" in self.settings:
            self.model.sense = SENSES[self.settings["OBJSENSE"][1].lower()]
        elif self.maximize_comment:
            raise LineError(
                self.maximize_comment,
                "only a comment, as in *SENSE:Maximize, gives the sense. Under it PuLP 3 writes the costs as they "
                "are and PuLP 4 negates them. Save with writeMPS(..., with_objsense=True), or replace this line "
                "with OBJSENSE MAX (OBJSENSE MIN if the costs are negated).",
            )
        elif self.is_from_glpk:
            self.model.notes.append("GLPK saves no sense in an MPS file. To maximise, add the line OBJSENSE MAX.")

    def choose_objective(self) -> None:
        free = [name for name, kind in self.kinds.items() if kind == "N"]
        if "OBJNAME" in self.settings:
            line, name = self.settings["OBJNAME"]
            if name not in free:
                raise LineError(line, f"OBJNAME is {name!r}, which is no N row. Name one of those.")
            free = [name]
        if len(free) > 1:
            self.model.notes.append(f"The objective is the first N row, {free[0]!r}. OBJNAME chooses another.")
        if free:
            objective, side = self.rows[free[0]], self.sides["RHS"].get(free[0], 0.0)
            if math.isinf(side):
                raise LineError(objective.line, "the objective's constant is infinite. Make it finite.")
            # GLPK writes the constant itself. The others write its opposite, as if moved to the right side.
            self.model.costs, self.model.constant = objective.terms, side if self.is_from_glpk else -side
