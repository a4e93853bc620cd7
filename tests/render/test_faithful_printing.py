"""A printout never states a different program."""

import inspect
import re
import time

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cvxpy.atoms.affine import wraps
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.conv import conv
from cvxpy.atoms.quad_form import SymbolicQuadForm
from cvxpy.constraints.psd import SvecPSD
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize

import declarative_learn as dl
from declarative_learn.render.atoms import ATOMS
from declarative_learn.render.expressions import Writer
from declarative_learn.render.notation import LATEX, TEXT

X = np.random.default_rng(0).normal(size=(12, 3))
x, z, t = cp.Variable(3, name="x"), cp.Variable(3, name="z"), cp.Variable(name="t", nonneg=True)
A, B = cp.Variable((3, 3), name="A"), cp.Variable((3, 3), name="B", symmetric=True)
u, v = cp.Variable(3, boolean=True), cp.Variable(3, boolean=True)
c, M = np.array([1.0, 2, 4]), np.diag([1.0, 2, 4])
BASES = {"Wrap", "LogicExpression", "_NaryLogicExpression", "Constant", "Parameter", "CallbackParam", "Variable"}
ARGUMENTS = [(x,), (A,), (x, z), (A, B), (A, 2), (x, 3), (x, t), (x, M), (c, x), (M, A), (u,), (u, v), (x, z, x + z)]
SPECIAL = {
    "AddExpression": lambda: x + z,
    "Promote": lambda: cp.promote(t, (3,)),
    "broadcast_to": lambda: cp.broadcast_to(x, (2, 3)),
    "Concatenate": lambda: cp.concatenate([A, B], axis=1),
    "conv": lambda: conv(c, x),
    "index": lambda: x[1:],
    "special_index": lambda: x[[2, 0]],
    "reshape": lambda: cp.reshape(A, (1, 9), order="C"),
    "diag_mat": lambda: cp.diag(A),
    "gmatmul": lambda: cp.gmatmul(M, cp.Variable(3, pos=True)),
    "quantum_rel_entr": lambda: cp.quantum_rel_entr(B, cp.Variable((3, 3), symmetric=True)),
    "dist_ratio": lambda: cp.dist_ratio(x, c, 2 * c),
    "PerspectiveAtom": lambda: cp.perspective(cp.sum_squares(x), t),
    "SuppFuncAtom": lambda: cp.suppfunc(z, [cp.norm(z) <= 1])(x),
    "SymbolicQuadForm": lambda: SymbolicQuadForm(x, cp.Constant(M), cp.quad_form(x, M)),
    "indicator": lambda: indicator([x >= 0]),
    "PartialProblem": lambda: partial_optimize(cp.Problem(cp.Minimize(cp.norm(x - z)), [z >= 1]), [z]),
    "OpRelEntrConeQuad": lambda: cp.constraints.OpRelEntrConeQuad(B, B, B, 2, 3),
    "RelEntrConeQuad": lambda: cp.constraints.RelEntrConeQuad(x, z, x, 2, 3),
    "PowCone3D": lambda: cp.PowCone3D(x, z, x, 0.3),
    "PowCone3DApprox": lambda: cp.constraints.power.PowCone3DApprox(x, z, x, 0.3),
    "PowConeND": lambda: cp.PowConeND(x, t, c / 7),
    "SOC": lambda: cp.SOC(t, x),
    "RSOC": lambda: cp.constraints.second_order.RSOC(t, t, x),
    "SvecPSD": lambda: SvecPSD(x, 2),
    "FiniteSet": lambda: cp.FiniteSet(x, [1, 2]),
    "skew_symmetric_wrap": lambda: wraps.skew_symmetric_wrap(A),
}


def descendants(base):
    return {each for child in base.__subclasses__() for each in (child, *descendants(child))}


LISTED = {
    each.__name__: each
    for each in descendants(cp.Expression) | descendants(cp.Constraint)
    if each.__module__.startswith("cvxpy.") and not inspect.isabstract(each) and each.__name__ not in BASES
}


def example(name):
    if name in SPECIAL:
        return SPECIAL[name]()
    for arguments in ARGUMENTS:
        try:
            return LISTED[name](*arguments)
        except Exception:  # CVXPY refuses arguments in many ways
            continue
    pytest.fail(f"Give {name} an example.")


def program():
    return dl.Program(X, [0, 1] * 6)


def printed(node, p=None, notation=TEXT):
    writer = Writer((p or program())._statement(), notation)
    text = writer.constraint(node) if isinstance(node, cp.Constraint) else writer.text(node)
    return " | ".join([text, *writer.symbols.definitions.values()])


def is_well_formed(latex):
    bare, depth = re.sub(r"\\[{}_]", "", latex), 0
    for character in bare:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            return False
    return not depth and latex.isascii() and not re.search(r"\\text\{[^{}]*_", bare)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(LISTED))
def test_every_atom_and_constraint_of_cvxpy_is_covered(name):
    node = example(name)
    assert type(node) is LISTED[name]
    text = printed(node)
    assert name in ATOMS and ATOMS[name].name == name or not re.search(rf"\b{name}\(", text)
    assert not re.search(r"(var|param)\d|0x|None", text)
    assert is_well_formed(printed(node, notation=LATEX))


def test_different_things_print_differently():
    p, mask = program(), np.arange(12) % 5 < 3
    xi, far = cp.Variable(12, name="xi"), np.arange(12.0)
    nodes = [
        *(
            f(A, axis=a, keepdims=k)
            for f in (cp.sum, cp.max, cp.norm1, cp.log_sum_exp)
            for a in (None, 0, 1)
            for k in (False, True)
        ),
        *(cp.norm(A, q) for q in (1, 2, "fro", "nuc", "inf")),
        *(cp.pnorm(x, q) for q in (1, 2, 3, 0.5, -1, "inf")),
        *(cp.huber(x, m) for m in (1, 2, 1.0000001, cp.Parameter(nonneg=True))),
        *(cp.geo_mean(x, weights) for weights in (None, [1, 2, 0], [1, 0, 2])),
        *(cp.reshape(A, shape, order=order) for shape in (9, (1, 9)) for order in "CF"),
        *(cp.diag(A, k) for k in (-1, 0, 1)),
        *(A[key] for key in (0, np.s_[:, 0], np.s_[:1], np.s_[::-1], ([0, 1], [1, 2]), ([0, 1], [2, 1]))),
        *(cp.SOC(x, A, axis=axis) for axis in (0, 1)),
        *(cp.PowCone3D(x, z, x, alpha) for alpha in (0.3, 0.4)),
        *(kind(x) for kind in (cp.NonNeg, cp.Zero, cp.sum)),
        *(cp.sum(each) for each in (t, t + np.zeros(5), t + np.zeros(6), p.scores(), p.scores(mask), p.scores(~mask))),
        *(p.margins(rows) >= 1 for rows in (None, mask, ~mask, np.arange(6), np.arange(6, 12), [0, 0], [0])),
        *(p.scores([0, 1]) >= p.scores(rows) for rows in ([2, 3], [3, 2], [4, 5])),
        *(p.margins(mask) >= each for each in (xi[mask], xi[:8], far[:8], cp.max(p.margins()))),
        *(cp.Variable(3, name="q", **{key: True}) for key in ("nonneg", "nonpos", "boolean", "integer")),
        *(cp.Variable(3, name="q", bounds=ends) for ends in ([0, 1], [0, 2], [None, 1], [0, c])),
        *(cp.Variable(3, name="q", integer=[places]) for places in ((0,), (0, 1))),
    ]
    texts = [printed(node, p) for node in nodes]
    assert [text for text in texts if texts.count(text) > 1] == []
    assert all(is_well_formed(printed(node, p, LATEX)) for node in nodes)


class Reader:
    """Evaluates printed text by the usual rules, knowing nothing of the printer."""

    def __init__(self, text, values):
        self.tokens, self.values = [*re.findall(r"\d+(?:\.\d+)?|[a-zA-Z]+|\S", text), ""], values

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def sum(self):
        value = self.product()
        while sign := self.take("+", "-"):
            value = value + self.product() * (1 if sign == "+" else -1)
        return value

    def product(self):
        value = self.factor()
        while self.tokens[0] not in ("", "+", "-", ")", ",", "]"):
            sign, right = self.take("/", "·", "∘"), self.factor()
            value = value / right if sign == "/" else np.dot(value, right) if sign == "·" else value * right
        return value

    def factor(self):
        if self.take("-"):
            return -self.factor()
        if self.take("Σ"):
            return np.sum(self.product())
        token = self.tokens.pop(0)
        if token == "(":
            value = parts[0] if len(parts := self.listed()) == 1 else np.array(parts)
        elif callable(value := float(token) if token[0].isdigit() else self.values[token]):
            self.take("(")
            value = value(*self.listed())
        while sign := self.take("²", "^", "["):
            value = (
                value**2
                if sign == "²"
                else value ** self.factor()
                if sign == "^"
                else value[np.array(self.listed(), int)]
            )
        return value

    def listed(self):
        parts = [self.sum()]
        while self.take(","):
            parts.append(self.sum())
        assert self.take(")", "]")
        return parts


def test_the_text_reads_back_to_the_same_value():
    rng, p = np.random.default_rng(1), program()
    leaves = {name: cp.Variable(shape, name=name) for name, shape in {"g": 3, "h": 3, "r": (), "G": (3, 3)}.items()}
    for leaf in leaves.values():
        leaf.value = rng.uniform(0.5, 2, leaf.shape)
    values = {name: leaf.value for name, leaf in leaves.items()}
    values |= {"max": np.maximum, "broadcast": lambda value, n: np.full(int(n), value)}
    g, h, r, G = leaves.values()
    rules = [
        *(lambda a, b: a + b, lambda a, b: a - b, cp.multiply, cp.maximum, lambda a, b: a / (cp.square(b) + 1)),
        *(lambda a, b: MulExpression(a, b) if a.ndim and b.ndim else a * b, lambda a, _: -a, lambda a, _: cp.sum(a)),
        *(
            lambda a, _: a**2,
            lambda a, _: a / -2,
            lambda a, _: G @ a if a.ndim else a,
            lambda a, _: a[[2, 0, 0]] if a.ndim else a,
        ),
    ]

    def drawn(depth):
        if not depth:
            return [g, h, r, *map(cp.Constant, (-2, 3, 1, c, np.full(3, 2.0)))][rng.integers(8)]
        return rules[rng.integers(len(rules))](drawn(depth - 1), drawn(rng.integers(depth)))

    for _ in range(400):
        node = drawn(4)
        reader = Reader(text := printed(node, p), values)
        value = reader.sum()
        assert reader.tokens == [""] and np.shape(value) == node.shape and np.allclose(value, node.value), text


def test_symbols_are_stable_and_stand_for_one_thing():
    def text():
        p, other = program(), X.copy()
        other[-1, -1] += 1
        first, second, third = cp.Variable(bounds=[0, 1]), cp.Variable(name="v₁"), cp.Variable(name="b")
        p.maximize(first + second + third - cp.Parameter(name="lambda", nonneg=True, value=2) * cp.norm1(p.w))
        p.subject_to(
            cp.multiply(p.y, p.X @ p.w) >= other @ p.w + sp.csr_array(2 * X) @ p.w + other.copy() @ p.w, name="m"
        )
        return [" ".join(line.split()) for line in str(p).splitlines()]

    assert text() == text()
    assert text()[0] == "maximize v₂ + v₁ + b' - λ ‖w‖₁"
    assert text()[1] == "subject to A₁·w + A₂·w + A₁·w <= y ∘ (X·w) (m)"
    assert {"where v₂ is a variable, v₂ >= 0, v₂ <= 1", "λ is a parameter, now 2"} < set(text())


def test_an_unknown_atom_shows_its_arguments_and_data():
    class Tilted(cp.exp):
        def get_data(self):
            return [0.25, "left"]

    assert printed(Tilted(z)) == "Tilted(z, 0.25, left)"


def test_a_sign_of_one_class_is_taken_less_the_mean():
    p = dl.Program(pd.DataFrame(np.eye(3), columns=["age", "pay", "debt"]), list("abc"))
    p.subject_to(dl.constraints.Sign(["age"], ["pay", "debt"], of_class="c"))
    assert "w[age, c] - Σₖ w[age, k] / 3 >= 0,  w[pay, debt; c] - Σₖ w[pay, debt; k] / 3 <= 0" in str(p)


def test_a_million_rows_print_quickly():
    rng = np.random.default_rng(0)
    p = dl.Program(rng.random((10**6, 2)), np.arange(10**6) % 2)
    xi, some = cp.Variable(10**6, name="xi"), p.X[:, 0] < 0.5
    p.minimize(p.loss("logistic", some) + p.X[:, 1] @ xi + cp.sum_squares(p.X @ p.w))
    p.subject_to(p.margins(some) >= 1 - xi[some])
    start = time.process_time()
    text = str(p)
    assert time.process_time() - start < 2 and len(text) < 500
    assert "yᵢ(w·xᵢ + b) >= 1 - ξᵢ,  i ∈ S₁" in text and "S₂" not in text


def test_only_the_data_are_called_x():
    p = dl.Program(X, list("abc") * 4)
    p.subject_to(p.scores() <= 1, p.scores([0, 1, 5]) <= 1)
    assert re.findall(r"(\S+)·w", str(p)) == ["X", "A₁"] and "A₁ = (" in str(p)


def test_a_power_shows_when_it_confines_its_argument():
    p = dl.Program([[0.0], [1.0]])
    p.minimize(cp.power(p.b, 3) + cp.power(cp.abs(p.b), 3) + cp.power(p.b, 4))
    assert str(p).endswith("power(b, 3) + |b|^3 + b^4")
