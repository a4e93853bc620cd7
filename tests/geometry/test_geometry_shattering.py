"""Shattering, against the textbook and against brute force in whole numbers."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from declarative_learn.geometry import ConvexPolygon, labellings, shatters

TRIANGLE = ConvexPolygon(3)
FAMILIES = ["halfplane", "disk", "rectangle", TRIANGLE]
GRID = np.array([[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 2], [1, 2]])


def regular(n):
    angles = 2 * np.pi * np.arange(n) / n
    return np.column_stack([np.cos(angles), np.sin(angles)])


def solvable(rows):
    """Whether some w has row·w > 0 for all rows, by Fourier-Motzkin elimination."""
    while rows and len(next(iter(rows))):
        ups, downs = [r for r in rows if r[0] > 0], [r for r in rows if r[0] < 0]
        mixed = {tuple(a * -v[0] + b * u[0] for a, b in zip(u[1:], v[1:], strict=True)) for u in ups for v in downs}
        rows = mixed | {r[1:] for r in rows if r[0] == 0}
    return not rows


@cache
def closed_fans(k):
    choices = np.array(list(combinations(range(72), k)))
    return choices[np.diff(choices, append=choices[:, :1] + 72).max(axis=1) <= 36]


def by_polygon(points, k):
    """Every choice of k directions, on a fan fine enough for a small grid, that closes up."""
    angles = (np.arange(72) + 0.3) * 2 * np.pi / 72
    heights = np.array(points) @ [np.cos(angles), np.sin(angles)]
    found = {(False,) * len(points)}
    for inside in filter(any, product([False, True], repeat=len(points))):
        cuts = (2 ** np.arange(len(points)) @ (heights > heights[list(inside)].max(axis=0))).tolist()
        wanted = sum(2**i for i, is_in in enumerate(inside) if not is_in)
        if (np.bitwise_or.reduce(np.array(cuts)[closed_fans(k)], axis=1) == wanted).any():
            found.add(inside)
    return sorted(found)


def brute_force(points, family):
    points = [tuple(map(Fraction, point)) for point in np.asarray(points).tolist()]
    if isinstance(family, ConvexPolygon):
        return by_polygon(np.array(points, float), family.k)
    if family == "rectangle":
        ranges = [list(product(set(axis), repeat=2)) for axis in zip(*points, strict=True)]
        boxes = product(*ranges)
        held = {tuple(all(a <= x <= b for x, (a, b) in zip(p, box, strict=True)) for p in points) for box in boxes}
        return sorted(held | {(False,) * len(points)})
    rows = [(1, *p, sum(x * x for x in p)) if family == "disk" else (1, *p) for p in points]
    bends_down = {(0,) * (len(rows[0]) - 1) + (-1,)} if family == "disk" else set()
    return [
        inside
        for inside in product([False, True], repeat=len(points))
        if solvable({tuple(x if i else -x for x in row) for row, i in zip(rows, inside, strict=True)} | bends_down)
    ]


@pytest.mark.parametrize(
    ("family", "dimension"), [("halfplane", 3), ("disk", 3), ("rectangle", 4), (TRIANGLE, 7), (ConvexPolygon(4), 9)]
)
@pytest.mark.slow
def test_vc_dimensions(family, dimension):
    result = shatters(regular(dimension), family)
    assert result and result.counterexample is None
    for points in (regular(dimension + 1), np.random.default_rng(0).normal(size=(dimension + 1, 2))):
        result = shatters(points, family)
        assert not result and len(result.counterexample) == dimension + 1
        assert dimension > 4 or result.counterexample not in brute_force(points.round(12), family)


def test_counts_in_general_position():
    points = np.random.default_rng(1).normal(size=(8, 3))
    assert len(labellings(points[:4, :2], "halfplane")) == 14
    assert len(labellings(points, "halfplane")) == 2 * sum(comb(7, i) for i in range(4))
    assert len(labellings(points[:, :2], "disk")) == sum(comb(8, i) for i in range(4))
    assert shatters(points[:4], "halfplane")


def test_a_disk_is_not_the_outside_of_a_disk():
    found = labellings([[0, 0], [4, 0], [0, 4], [1, 1]], "disk")
    assert (False, False, False, True) in found and (True, True, True, False) not in found


def test_a_polygon_is_bounded():
    cup = [[x, x * x] for x in range(-3, 4)]
    assert shatters(cup, TRIANGLE).counterexample == (True, False, True, False, True, False, True)
    assert shatters(cup, ConvexPolygon(4))


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@settings(max_examples=6)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=4, max_size=6))
def test_grids_with_their_ties_match_brute_force(family, points):
    assert labellings(points, family) == brute_force(points, family)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_position_and_size_do_not_matter(family):
    expected = labellings(GRID, family)
    for scale, shift in [(1e-200, 7e-200), (1e200, 0), (0.1, 1e9), (1, 1e15)]:
        assert labellings(GRID * scale + shift, family) == expected


def test_triangles_on_an_octagon_with_parallel_sides():
    points = [[0, 1], [1, 0], [2, 0], [3, 1], [3, 2], [2, 3], [1, 3], [0, 2]]
    assert labellings(points, TRIANGLE) == brute_force(points, TRIANGLE)


def test_rounded_circles_are_cocircular():
    assert len(labellings(regular(7) * 3 + 1e6, "disk")) == 7 * 6 + 2


@pytest.mark.parametrize("family", ["halfplane", "disk", "rectangle"])
def test_narrow_gaps_are_not_ties(family):
    rng = np.random.default_rng(2)
    clusters = np.repeat([[0, 0], [1, 2]], 3, axis=0) + 1e-9 * rng.normal(size=(6, 2))
    for points in (clusters, GRID[:6] + 1e-11 * rng.normal(size=(6, 2))):
        assert labellings(points, family) == brute_force(points, family)


@pytest.mark.parametrize(
    ("points", "family", "words"),
    [
        (regular(17), "disk", "limit is 16"),
        (np.eye(11), "disk", "limit is 10"),
        (GRID, "disc", "Did you mean 'disk'"),
        (GRID, ConvexPolygon, "pass ConvexPolygon"),
        ([[0, np.nan]], "disk", "NaN"),
        (np.eye(3), TRIANGLE, "in the plane"),
        (GRID * 1e-15 + 1, "disk", "last digits"),
    ],
)
def test_refusals(points, family, words):
    for function in (shatters, labellings):
        with pytest.raises(ValueError, match=words):
            function(points, family)


@pytest.mark.parametrize("k", [2, 3.5, "3", True])
def test_a_polygon_has_three_sides_or_more(k):
    with pytest.raises(ValueError, match="at least 3"):
        ConvexPolygon(k)
