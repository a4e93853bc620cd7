"""One round trip that checks every partition, and measures the columns and the classes."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...common.types import Array
from .. import inputs
from ..design import Moments
from .partitions import Block, Partitions

_MOST_LABELS = 50  # enough to word the refusal


@dataclass(frozen=True)
class Findings:
    lengths: list[int]
    moments: Moments | None = None
    labels: Array | None = None  # each once
    masses: Array | None = None  # the weight of each label's rows
    is_weighted: bool = False
    fault: tuple[int, str] | None = None  # the first: the rows before its partition, and the message

    def __add__(self, later: Findings) -> Findings:
        fault = self.fault or (later.fault and (sum(self.lengths) + later.fault[0], later.fault[1]))
        if self.moments is None or later.moments is None:
            return replace(self if self.moments else later, lengths=self.lengths + later.lengths, fault=fault)
        labels = masses = None
        if self.labels is not None and later.labels is not None:
            labels, masses = _by_label(np.append(self.labels, later.labels), np.r_[self.masses, later.masses])
        is_weighted = self.is_weighted or later.is_weighted
        return Findings(self.lengths + later.lengths, self.moments + later.moments, labels, masses, is_weighted, fault)


def _by_label(labels: Array, weights: Array) -> tuple[Array, Array]:
    numbers, distinct = pd.factorize(labels)
    masses = np.bincount(numbers, weights)
    kept = np.argsort(masses == 0, kind="stable")[:_MOST_LABELS]  # labels of no weight must not crowd out a class
    return np.asarray(distinct, labels.dtype)[kept], masses[kept]


def _examined(names: Sequence[Hashable], block: Block) -> Findings:
    n = block.given["X"].shape[0]
    try:
        block.require_aligned()
        if not n:
            return Findings([0])
        weights = inputs.as_weights(block.given.get("sample_weight"), n, may_be_zero=True)
        found = Findings([n], Moments.of(block.X, names), is_weighted=bool((weights != 1).any()))
        for name in block.given.keys() & {"target", "offset"}:
            inputs.as_numbers(block.given[name], n, "The target y" if name == "target" else "The offset")
        if "y" not in block.given:
            return found
        labels, masses = _by_label(inputs.label_array(block.given["y"], n), weights)
        return replace(found, labels=labels, masses=masses)
    except ValueError as error:  # raised by the caller, who knows where the partition starts
        return Findings([n], fault=(0, str(error)))


def first_pass(partitions: Partitions, names: Sequence[Hashable]) -> Findings:
    found: Findings = partitions.round_trip(partial(_examined, names), Findings.__add__, _itself, even_empty=True)
    if found.fault:
        start, message = found.fault
        raise ValueError(re.sub(r"(?<=at row position )\d+", lambda match: str(int(match[0]) + start), message))
    if found.moments is None:
        raise ValueError("X has no rows: every partition is empty. At least one row is required.")
    partitions.lengths = found.lengths
    return found


def _itself(found: Any) -> Any:
    return found
