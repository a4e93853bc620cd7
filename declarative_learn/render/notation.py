"""The symbols that a program is printed in: plain text or LaTeX."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..statement.statement import one_line


@dataclass(frozen=True)
class Notation:
    words: Callable[[object], str]  # the user's text, kept as text
    number: Callable[[float], str]
    forms: Mapping[str, str]  # templates, filled in with %
    column: int  # of a pair of templates, the one for this notation

    def __call__(self, form: str, *parts: object) -> str:
        return self.forms[form] % parts

    def call(self, name: str, *parts: str) -> str:
        return (
            f"{self('operator', name) if name.isascii() and name.isalnum() else self.words(name)}({', '.join(parts)})"
        )


# How tightly a piece binds. An open one, such as Σ x or x / 2, would swallow a factor that followed it.
SUM, OPEN, PRODUCT, POWER, ATOM = range(5)
SHOWN = 4  # entries of a list, or constraints of a block, before the rest are counted instead
Piece = tuple[str, int]


def bound(piece: Piece, at_least: int) -> str:
    return piece[0] if piece[1] >= at_least else f"({piece[0]})"


_LATEX_ESCAPES = str.maketrans(
    {c: "\\" + c for c in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


# MathJax before version 4 shows an escape inside \text as it is typed. These work in every renderer's math mode.
_IN_MATH_MODE = {"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "<": "<", ">": ">", "|": r"\vert"}
_MATH_FOR_ESCAPE = {escape: _IN_MATH_MODE.get(chr(code), escape) for code, escape in _LATEX_ESCAPES.items()}
_ESCAPE = re.compile("|".join(map(re.escape, _MATH_FOR_ESCAPE)))
_WORDS = re.compile(rf"\\text\{{(?:{_ESCAPE.pattern}|[^{{}}\\])*\}}")


def for_notebook(latex: str) -> str:
    """Display mathematics, with each escaped character moved out of its text."""

    def unnest(words: re.Match[str]) -> str:
        return _ESCAPE.sub(lambda escape: "}{" + _MATH_FOR_ESCAPE[escape[0]] + r"}\text{", words[0])

    return f"$${_WORDS.sub(unnest, latex)}$$"


def _number(value: float) -> str:
    """In full if it is short. Otherwise six digits, zeros included, so that it does not pass for a round number."""
    for digits in (6, 10):
        if float(text := f"{value + 0.0:.{digits}g}") == float(f"{value:.14g}"):
            return text
    return f"{value:#.6g}"


def _latex_number(value: float) -> str:
    if value == 0.5:
        return r"\tfrac{1}{2}"
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", _number(value)).replace("inf", r"\infty")


#         form             text                  LaTeX
_FORMS = {
    "score": ("w·xᵢ", r"w \cdot x_i"),
    "kernel score": ("w·φ(xᵢ)", r"w \cdot \varphi(x_i)"),
    "kernel": ("φ(x)·φ(x') is the kernel %s", r"\varphi(x) \cdot \varphi(x') \text{ is the kernel } %s"),
    "quadratic form": ("%sᵀ %s %s", r"{%s}^\top %s \, %s"),
    "of row": ("%sᵢ", "{%s}_i"),
    "of class": ("i: yᵢ = %s", "i : y_i = %s"),
    "transpose": ("%sᵀ", r"{%s}^\top"),
    "entrywise": ("%s ∘ %s", r"%s \circ %s"),
    "margin": ("yᵢ(%s)", r"y_i (%s)"),
    "sum": ("Σᵢ %s", r"\sum_i %s"),
    "sum over": ("Σᵢ[%s] %s", r"\sum_{%s} %s"),
    "weighted": ("sᵢ %s", r"s_i \, %s"),
    "slack": ("%sᵢ", "%s_i"),
    "among": ("i ∈ %s", r"i \in %s"),
    "entry": ("%s[%s]", "{%s}_{%s}"),
    "times": ("%s %s", r"%s \, %s"),
    "product": ("%s·%s", r"%s \cdot %s"),
    "power": ("%s^%s", "{%s}^{%s}"),
    "square": ("%s²", "{%s}^2"),
    "norm": ("‖%s‖", r"\lVert %s \rVert"),
    "norm 1": ("‖%s‖₁", r"\lVert %s \rVert_1"),
    "norm inf": ("‖%s‖∞", r"\lVert %s \rVert_\infty"),
    "abs": ("|%s|", r"\lvert %s \rvert"),
    "total": ("Σ %s", r"\sum %s"),
    "short of 1": ("[%s < 1]", "[%s < 1]"),
    "offset": ("oᵢ", "o_i"),
    "rivalry": ("(w[yᵢ] - w[k])·xᵢ", r"(w_{y_i} - w_k) \cdot x_i"),
    "rival intercepts": (" + b[yᵢ] - b[k]", " + b_{y_i} - b_k"),
    "each rival": ("k ≠ yᵢ", r"k \ne y_i"),
    "y": ("yᵢ", "y_i"),
    "t": ("tᵢ", "t_i"),
    "norm 0": ("‖%s‖₀", r"\lVert %s \rVert_0"),
    "whole": ("%s is integer", r"%s \text{ is integer}"),
    "norm p": ("‖%s‖_%s", r"\lVert %s \rVert_{%s}"),
    "operator": ("%s", r"\operatorname{%s}"),
    "option": ("%s=%s", "%s{=}%s"),
    "numbered": ("%s%s", "%s_{%s}"),
    "vector": ("[%s : %s]", r"[%s : %s]"),
    "set": ("{%s}", r"\{%s\}"),
    "member": ("%s ∈ %s", r"%s \in %s"),
    "such that": ("{%s : %s}", r"\{%s : %s\}"),
    "over": ("%s[%s] %s", r"\%s_{%s} %s"),
    "class sum": ("Σₖ %s", r"\sum_k %s"),
    "range": ("%s..%s", r"%s, \dots, %s"),
    "dots": ("…", r"\dots"),
    "beside": ("%s %s", r"%s \; %s"),
    "root": ("√(%s)", r"\sqrt{%s}"),
    "ceil": ("⌈%s⌉", r"\lceil %s \rceil"),
    "floor": ("⌊%s⌋", r"\lfloor %s \rfloor"),
    "=": ("%s = %s", "%s = %s"),
    "<=": ("%s <= %s", r"%s \le %s"),
    ">=": ("%s >= %s", r"%s \ge %s"),
    "psd": ("%s ⪰ 0", r"%s \succeq 0"),
    "and": ("%s,  %s", r"%s, \quad %s"),
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
LETTERS = dict(zip(_GREEK.split(), "αβγδεζηθκλμνξπρστφχψω", strict=True))
_FORMS |= {name: (letter, "\\" + name) for name, letter in LETTERS.items()}

TEXT = Notation(one_line, _number, {name: pair[0] for name, pair in _FORMS.items()}, 0)
LATEX = Notation(
    lambda text: r"\text{" + one_line(text).translate(_LATEX_ESCAPES) + "}",
    _latex_number,
    {name: pair[1] for name, pair in _FORMS.items()},
    1,
)
