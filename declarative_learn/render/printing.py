"""A program as a textbook prints it: one line per block, whatever the row count."""

from __future__ import annotations

from functools import reduce

from ..compile.integer_scope import printed_assumptions
from ..statement.rates import RateLimit
from ..statement.statement import Statement
from .expressions import Writer
from .notation import LATEX, SHOWN, TEXT, Notation


def _lines(statement: Statement, write: Notation) -> list[tuple[str, str, str]]:
    """Each line's heading, mathematics and name."""
    writer = Writer(statement, write)
    if statement.objective is None:
        head = ("find", "w, b" if statement.data.given.design.intercept else "w", "")
    else:
        head = ("maximize" if statement.maximize else "minimize", writer.text(statement.objective), "")
    blocks = []
    for atom in writer.terms.hinges.values():
        slack, rows = writer.terms.slack(atom), writer.selections.rows(atom.rows)
        blocks.append((write("and", write(">=", writer.terms.at_row("margins")[0], f"1 - {slack}"), rows), "hinge"))
        blocks.append((write("and", write(">=", slack, 0), rows), "slack"))
    names = dict.fromkeys([*statement.blocks, *statement.rates])
    blocks += [(_block(statement, name, writer, write), name) for name in names]
    kernel = statement.data.kernel
    where = [] if kernel is None else [write("kernel", write.words(repr(kernel)))]
    where += writer.symbols.definitions.values()
    return [
        head,
        *(("" if k else "subject to", *block) for k, block in enumerate(blocks)),
        *(("" if k else "where", line, "") for k, line in enumerate(where)),
        *(("assuming", write.words(line), "") for line in printed_assumptions(statement)),
    ]


def _block(statement: Statement, name: str, writer: Writer, write: Notation) -> str:
    def limit(rate: RateLimit) -> str:
        return write(">=" if rate.is_floor else "<=", write.words(rate.title), write.number(rate.level))

    block = (*statement.blocks.get(name, ()), *statement.rates.get(name, ()))
    parts = [limit(each) if isinstance(each, RateLimit) else writer.constraint(each) for each in block[:SHOWN]]
    if len(block) > SHOWN:
        parts.append(write.words(f"and {len(block) - SHOWN:,} more"))
    return reduce(lambda left, right: write("and", left, right), parts)


def block_to_text(statement: Statement, name: str) -> str:
    """With the definitions of its symbols, since it is read apart from the program."""
    writer = Writer(statement, TEXT)
    text, where = _block(statement, name, writer, TEXT), writer.symbols.definitions.values()
    return f"{text}, where {' and '.join(where)}" if where else text


def _label(statement: Statement, name: str) -> str:
    return f"({name})  {statement.descriptions.get(name, '')}".rstrip()


def to_text(statement: Statement) -> str:
    lines = _lines(statement, TEXT)
    width = min(max((len(body) for _, body, name in lines if name), default=0), 60)
    return "\n".join(
        f"{heading:<12}{body:<{width}}  {TEXT.words(_label(statement, name))}" if name else f"{heading:<12}{body}"
        for heading, body, name in lines
    )


def to_latex(statement: Statement) -> str:
    lines = [
        (LATEX.words(heading) if heading else "")
        + rf" \quad & {body}"
        + (f" && {LATEX.words(_label(statement, name))}" if name else "")
        for heading, body, name in _lines(statement, LATEX)
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
