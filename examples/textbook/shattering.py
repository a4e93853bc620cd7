"""A family shatters points if it realises every labelling. Its VC dimension is the most points that it shatters."""

import numpy as np

import declarative_learn as dl
from declarative_learn.geometry import ConvexPolygon, labellings, shatters


def regular(corners):
    angles = 2 * np.pi * np.arange(corners) / corners
    return np.column_stack([np.cos(angles), np.sin(angles)])


print("For half-planes, a labelling is realised if this is feasible:")
print(dl.LinearSeparator().program(regular(4), [0, 1, 0, 1]))
realised = labellings(regular(4), "halfplane")
print(f"They realise {len(realised)} of the 16 labellings of a square.\n")

# Shattering one set proves the lower bound. Failing on one larger set only illustrates the upper bound.
families = {
    "half-planes": ("halfplane", 3),
    "disks": ("disk", 3),
    "rectangles": ("rectangle", 4),
    "triangles": (ConvexPolygon(3), 7),
}
verdicts = {}
for name, (family, dimension) in families.items():
    enough, too_many = verdicts[name] = [shatters(regular(m), family) for m in (dimension, dimension + 1)]
    missed = "".join("+" if inside else "-" for inside in too_many.counterexample)
    print(f"{name:<12} shatter a regular {dimension}-gon: {bool(enough)}. With one corner more they miss {missed}")

points = np.random.default_rng(0).normal(size=(6, 4))
in_four_dimensions = [bool(shatters(points[:m], "halfplane")) for m in (5, 6)]
print("\nIn d = 4, planes shatter d + 1 random points: {}. And d + 2: {}.".format(*in_four_dimensions))
