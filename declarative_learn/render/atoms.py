"""What each of CVXPY's atoms and cones is called in print, and which of its settings are part of its meaning."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvxpy.atoms.elementwise.elementwise import Elementwise


class Spelling(NamedTuple):
    name: str
    settings: tuple[str, ...] = ()  # attributes, shown by name unless they have their default


_AXIS = ("axis", "keepdims")
_AS_THEY_ARE = """
    abs asinh atan atan2 atanh ceil condition_number conj convolve cos dist_ratio dotsort entr exp eye_minus_inv floor
    gen_lambda_max imag indicator kl_div kron lambda_max length log log1p log_det logistic normcdf one_minus_pos
    pf_eigenvalue quantum_rel_entr real rel_entr sigma_max sign sin sinh tan tanh tr_inv upper_tri von_neumann_entr xexp
"""
ATOMS = {name: Spelling(name) for name in _AS_THEY_ARE.split()} | {
    "And": Spelling("and"),
    "ColumnsInUse": Spelling("columns_in_use"),
    "Concatenate": Spelling("concatenate", ("axis",)),
    "GeoMean": Spelling("geo_mean", ("_p_orig", *_AXIS)),
    "Hstack": Spelling("hstack"),
    "HuberAtom": Spelling("huber", ("M",)),
    "HuberPerspectiveAtom": Spelling("huber_perspective", ("M",)),
    "MatrixFrac": Spelling("matrix_frac"),
    "Nonzeros": Spelling("count_nonzero"),
    "Not": Spelling("not"),
    "Or": Spelling("or"),
    "Pnorm": Spelling("norm", ("p", *_AXIS)),
    "Prod": Spelling("prod", _AXIS),
    "Promote": Spelling("broadcast", ("shape",)),
    "Sum": Spelling("sum", _AXIS),
    "Trace": Spelling("tr"),
    "Vstack": Spelling("vstack"),
    "Xor": Spelling("xor"),
    "broadcast_to": Spelling("broadcast", ("shape",)),
    "conv": Spelling("convolve"),
    "cummax": Spelling("cummax", ("axis",)),
    "cumprod": Spelling("cumprod", ("axis",)),
    "cumsum": Spelling("cumsum", ("axis",)),
    "diag_mat": Spelling("diag", ("k",)),
    "diag_vec": Spelling("diag", ("k",)),
    "gmatmul": Spelling("gmatmul", ("A",)),
    "lambda_sum_largest": Spelling("lambda_sum_largest", ("k",)),
    "log_sum_exp": Spelling("log_sum_exp", _AXIS),
    "max": Spelling("max", _AXIS),
    "maximum": Spelling("max"),
    "min": Spelling("min", _AXIS),
    "minimum": Spelling("min"),
    "norm1": Spelling("norm1", _AXIS),
    "normNuc": Spelling("nuclear_norm"),
    "norm_inf": Spelling("norm_inf", _AXIS),
    "quad_over_lin": Spelling("quad_over_lin", _AXIS),
    "reshape": Spelling("reshape", ("shape", "order")),
    "sum_largest": Spelling("sum_largest", ("k", *_AXIS)),
    "transpose": Spelling("transpose", ("axes",)),
}
CONES = {
    "ExpCone": Spelling("exponential cone"),
    "OpRelEntrConeQuad": Spelling("operator relative entropy cone", ("m", "k")),
    "PowCone3D": Spelling("power cone", ("alpha",)),
    "PowConeND": Spelling("power cone", ("alpha", "axis")),
    "RSOC": Spelling("rotated second-order cone", ("axis",)),
    "RelEntrConeQuad": Spelling("relative entropy cone", ("m", "k")),
    "SvecPSD": Spelling("vectorised semidefinite cone"),
}
BROADCASTS = ("Promote", "broadcast_to")
_ARITHMETIC = ("AddExpression", "NegExpression", "multiply", "DivExpression", *BROADCASTS)
_RELATIONS = ("Inequality", "Equality", "NonNeg", "NonPos", "Zero")


def kind(node: Any) -> str:
    """The key in these tables. A user's class has none, since it may share a name or a base and mean something else."""
    of = type(node)
    return of.__name__.removesuffix("Approx") if of.__module__.startswith(("cvxpy.", "declarative_learn.")) else ""


def is_entrywise(node: Any) -> bool:
    known = kind(node)
    return known in (*_ARITHMETIC, *_RELATIONS, "Power") or (isinstance(node, Elementwise) and known in ATOMS)


def settings(node: Any, spelling: Spelling | None) -> list[tuple[str, Any]]:
    """Each one's label, which is empty if its place says enough, and its value."""
    if spelling is None:  # what CVXPY copies a node from. A constraint's ends with its id.
        return [("", each) for each in node.get_data() or () if each is not getattr(node, "constr_id", node)]
    found = {key: getattr(node, key) for key in spelling.settings}
    if spelling.name == "diag" and not found["k"]:
        return []
    if spelling.name == "concatenate":  # without an axis it flattens
        return list(found.items())
    if "order" in found and all(sum(n > 1 for n in each.shape) < 2 for each in (node, node.args[0])):
        del found["order"]
    labels = {"M": "", "shape": "", "_p_orig": "weights"}
    return [(labels.get(key, key), value) for key, value in found.items() if value is not None and value is not False]
