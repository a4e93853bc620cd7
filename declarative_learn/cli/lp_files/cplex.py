"""LP files, in CPLEX's format."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .model import DIGITS, DISCRETE, QUADRATIC, SENSES, Limits, LineError, Model, decimal_sum, not_continuous, number

_LETTER = r"""[\w!"#$%&?@`'{}|~\udc80-\udcff]"""
_TOKEN = re.compile(
    rf"""
      (?P<constant>  \\\*\ constant\ term\ =\ \S+\ \*\\ )  # GLPK's way to save the objective's
    | (?P<blank>     \s+ | \\.* | /\*(?s:.*?)\*/ | ;(?=[ \t]*(?:\\|$)) )
    | (?P<number>    {DIGITS}(?:e[+-]?[0-9]+)? | (?:inf|infinity|nan)(?!{_LETTER}|[(.\[]) )
    | (?P<name>      (?:subject[ \t]+to | such[ \t]+that | semi-continuous)\b
                   | {_LETTER} (?: {_LETTER} | [().] | [,;](?=\S) | /(?!\*) | \[[\w,.]+\] )* )
    | (?P<relation>  [<>=]= | =[<>] | [<>=] )
    | (?P<sign>      [+-] )
    | (?P<other>     /\*(?s:.*) | . )
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_ARITHMETIC = re.compile("[,/%()²³]")
_SECTIONS = {
    **dict.fromkeys(SENSES, "objective"),
    **dict.fromkeys(("subject to", "such that", "st", "s.t.", "st."), "constraints"),
    **dict.fromkeys(("bound", "bounds"), "bounds"),
    **dict.fromkeys(("gen", "general", "generals", "integer", "integers", "bin", "binary", "binaries"), "integers"),
    **dict.fromkeys(("semi", "semis", "semi-continuous"), "integers"),
    "sos": "sos",
    "end": "end",
}


class _Token(NamedTuple):
    kind: str
    text: str
    line: int

    @property
    def word(self) -> str:
        return " ".join(self.text.lower().split())


def read_lp(text: str) -> Model:
    return _Reader(text).read()


def _tokens(text: str) -> Iterator[_Token]:
    line = 1
    for found in _TOKEN.finditer(text):
        if found.lastgroup != "blank":
            yield _Token(str(found.lastgroup), found[0], line)
        line += found[0].count("\n")


class _Reader:
    def __init__(self, text: str) -> None:
        self.model, self.at = Model(), 0
        self.tokens: list[_Token] = []
        for token in _tokens(text):
            if token.kind == "constant":
                self.model.constant += number(token.line, token.text.split()[-2])
                self.model.notes.append(f"The objective includes the constant in GLPK's comment on line {token.line}.")
            else:
                self.tokens.append(token)
        self.past_end = _Token("nothing", "", text.rstrip().count("\n") + 1)

    def peek(self, ahead: int = 0) -> _Token:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else self.past_end

    def take(self, kind: str, wanted: str) -> _Token:
        if self.peek().kind != kind:
            raise self.unexpected(wanted)
        self.at += 1
        return self.peek(-1)

    def unexpected(self, wanted: str) -> LineError:
        token = self.peek()
        if token is self.past_end:
            reason = "the file stops without End, and may have been cut short. If it is whole, add End."
        elif token.text in ("[", "^"):
            reason = QUADRATIC
        else:
            after = f" after {self.peek(-1).text[:40]!r}" if self.at else ""
            reason = f"found {token.text[:40]!r}{after}, where CPLEX LP format needs {wanted}."
        return LineError(token.line, reason)

    def starts_line(self, ahead: int = 0) -> bool:
        return self.peek(ahead).line > self.peek(ahead - 1).line

    def at_label(self) -> bool:
        return self.peek().kind in ("name", "number") and self.peek(1).text == ":"

    def at_section(self) -> bool:
        """A row or a variable may be named like a section."""
        if self.peek().word not in _SECTIONS:
            return False
        if self.at_label() and self.starts_line(2):
            raise LineError(self.peek().line, "this is a heading. Remove its colon or, if it is a row, rename it.")
        return not (self.at_label() or self.peek(1).kind == "relation" or self.peek(1).word == "free")

    def read(self) -> Model:
        seen: set[str] = set()
        while "end" not in seen:
            if not self.at_section():
                raise self.unexpected("+, - or Subject To" if seen else "Minimize or Maximize, with no colon")
            heading = self.take("name", "a heading")
            section = _SECTIONS[heading.word]
            if section in ("objective", "constraints") and seen & {section, "integers", "sos"}:
                raise LineError(
                    heading.line,
                    f"{heading.text!r} is out of place. Give one objective and one Subject To, ahead of the other "
                    "sections, and rename any variable that is named like a heading.",
                )
            seen.add(section)
            if section == "objective":
                self.read_objective(heading)
            if section == "integers" and self.peek().text in self.model.variables:  # though named like a heading
                self.read_statement(section)
            while section not in ("objective", "end") and not self.at_section():
                self.read_statement(section)
        if self.peek() is not self.past_end:
            raise LineError(self.peek().line, "there is text after End. Move it up, remove it, or start it with \\.")
        self.require_plain_names()
        return self.model

    def require_plain_names(self) -> None:
        """The format allows such names as x,y and a(x, so a slip would otherwise make a new variable."""
        known = self.model.variables
        for token, following in pairwise(self.tokens):
            if token.text in known and following.text != ":" and _ARITHMETIC.search(name := token.text):
                parts = [part for part in _ARITHMETIC.split(name) if part]
                is_made_of_others = all(part in known or part.isdigit() for part in parts) and name[-1] != ")"
                if is_made_of_others or name.count("(") != name.count(")") or re.fullmatch(rf"[^/]+/{DIGITS}", name):
                    raise LineError(
                        token.line,
                        f"{name[:40]!r} would be read as one variable. Write each term as a number and a name, "
                        "joined by + or -; or, if it is one variable, rename it.",
                    )

    def read_objective(self, heading: _Token) -> None:
        self.model.sense = SENSES[heading.word]
        has_label = self.skip_label()
        if (has_label and not self.starts_line()) or not self.at_section():
            self.model.costs, constant = self.expression()
            self.model.constant += constant

    def read_statement(self, section: str) -> None:
        if section == "integers":
            token = self.take("name", "a variable")
            raise not_continuous(token.line, token.text)
        if section == "sos":
            raise LineError(self.peek().line, DISCRETE)
        if section == "bounds":
            self.read_bound()
        else:
            self.read_constraint()
        # Or else the rest of `x >= 2 y` would begin the next statement.
        if not (self.starts_line() or self.at_label() or self.at_section()):
            raise self.unexpected("a new line. Keep the variables on the left, and one number on the right")

    def skip_label(self) -> bool:
        found = self.at_label()
        self.at += 2 * found
        return found

    def sign(self) -> int:
        sign = 1
        while self.peek().kind == "sign":
            sign *= -1 if self.take("sign", "+ or -").text == "-" else 1
        return sign

    def expression(self) -> tuple[dict[str, float], float]:
        terms: dict[str, float] = {}
        constant = 0.0
        while True:
            factor: float = self.sign()
            has_variable = True
            if self.peek().kind == "number":
                token = self.take("number", "a number")
                factor *= number(token.line, token.text)
                is_next_statement = self.at_label() or (self.starts_line() and self.at_section())
                has_variable = self.peek().kind == "name" and not is_next_statement
            if has_variable:
                token = self.take("name", "a number or a variable")
                self.model.variable(token.line, token.text)
                terms[token.text] = decimal_sum(terms.get(token.text, 0.0), factor)
            else:
                constant = decimal_sum(constant, factor)
            if self.peek().kind != "sign":
                return terms, constant

    def limit(self) -> float:
        sign, token = self.sign(), self.take("number", "a number. Keep the variables on the left")
        return sign * number(token.line, token.text, is_limit=True)

    def relation(self) -> str:
        return self.take("relation", "+, -, <=, >= or =").text.strip("=") or "="

    def past_number(self, ahead: int) -> int | None:
        """How far ahead a signed number ends, if one starts at `ahead`."""
        while self.peek(ahead).kind == "sign":
            ahead += 1
        return ahead + 1 if self.peek(ahead).kind == "number" else None

    def leading_limit(self) -> list[tuple[str, float]]:
        """The `2 <=` of `2 <= x`, turned round. That of `2 <= 3`, a row with no variables, is none."""
        if (end := self.past_number(0)) is None or self.peek(end).kind != "relation":
            return []
        if (second_end := self.past_number(end + 1)) and self.starts_line(second_end):
            return []
        value = self.limit()
        return [({"<": ">", ">": "<", "=": "="}[self.relation()], value)]

    def all_limits(self, leading: list[tuple[str, float]]) -> tuple[float | None, float | None]:
        stated = list(leading)
        if not leading or self.peek().kind == "relation":
            stated.append((self.relation(), self.limit()))
        lows, highs = ([value for relation, value in stated if relation != other] for other in "<>")
        if len(lows) > 1 or len(highs) > 1:
            raise LineError(self.peek(-1).line, "the two relations disagree. Write a range as 1 <= x <= 2.")
        return lows[0] if lows else None, highs[0] if highs else None

    def read_constraint(self) -> None:
        self.skip_label()
        line, leading = self.peek().line, self.leading_limit()
        terms, constant = ({}, 0.0) if self.peek().kind == "relation" else self.expression()
        if leading and self.peek().kind == "relation" and self.peek().line > line and not self.starts_line():
            raise LineError(line, "this may be one range or two rows. Put a range on one line, or label each row.")
        low, high = self.all_limits(leading)
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        low, high = decimal_sum(low, -constant), decimal_sum(high, -constant)
        self.model.rows.append(Limits(self.peek(-1).line, terms, low, high))

    def read_bound(self) -> None:
        """By the format's rule, a later bound replaces an earlier one."""
        leading = self.leading_limit()
        _, name, line = self.take("name", "a variable with no factor, as in 1 <= x <= 2")
        if name not in self.model.variables:
            self.model.notes.append(f"Line {line} bounds {name!r}, which is in no constraint and has no cost.")
        bounds = self.model.variable(line, name)
        if not leading and self.peek().word == "free":
            self.at += 1
            if bounds.interval[1] < math.inf:  # CBC means to keep the upper bound, and the others to drop it
                raise LineError(line, f"{name!r} is both free and capped. Keep one, or write -inf <= x <= 2.")
            bounds.low = -math.inf
        else:
            low, high = self.all_limits(leading)
            bounds.low, bounds.high = bounds.low if low is None else low, bounds.high if high is None else high
        bounds.line = line
