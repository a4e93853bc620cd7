"""Sigmoid layers: the forward pass, and back-propagation of the squared error.

Activations have one row per unit and one column per example, so that each unit's values lie together in memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...common.types import Array


def sigmoid(scores: Array) -> Array:
    """In place. NumPy vectorises tanh, which makes this several times faster than `expit`."""
    scores *= 0.5
    np.tanh(scores, out=scores)
    scores += 1.0
    scores *= 0.5
    return scores


class Layers:
    """A network's shape. Its weights are one vector: for each layer in turn, the matrix and then the biases."""

    def __init__(self, widths: Sequence[int]) -> None:
        self.widths = widths
        self.size = sum((fan_in + 1) * units for fan_in, units in pairwise(widths))

    def split(self, theta: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's matrix (inputs × units) and biases."""
        layers, start = [], 0
        for fan_in, units in pairwise(self.widths):
            block = theta[start : start + (fan_in + 1) * units].reshape(fan_in + 1, units)
            layers.append((block[:-1], block[-1]))
            start += block.size
        return layers

    def random_weights(self, random: np.random.RandomState) -> Array:
        """Large enough to start each hidden unit off its linear stretch, where XOR has no gradient."""
        theta = random.standard_normal(self.size)
        for depth, (matrix, biases) in enumerate(self.split(theta)):
            is_output = depth == len(self.widths) - 2
            matrix *= (1.0 if is_output else 4.0 if depth else 1.5) / np.sqrt(len(matrix))
            biases *= not is_output
            if depth:  # a sigmoid's outputs lie around 1/2
                biases -= matrix.sum(axis=0) / 2
        return theta

    def backpropagate(self, theta: Array, inputs: Array, targets: Array) -> tuple[float, Array, Array]:
        """The sum of squared errors, its gradient, and the outputs."""
        layers, activations = self.split(theta), [inputs]
        for matrix, biases in layers:
            scores = matrix.T @ activations[-1]
            scores += biases[:, None]
            activations.append(sigmoid(scores))
        errors, gradient = activations[-1] - targets, np.empty_like(theta)
        blame = 2 * errors
        for depth, (by_matrix, by_biases) in reversed(list(enumerate(self.split(gradient)))):
            blame *= activations[depth + 1]
            blame *= 1 - activations[depth + 1]
            by_matrix[:], by_biases[:] = activations[depth] @ blame.T, blame.sum(axis=1)
            if depth:
                blame = np.dot(layers[depth][0], blame)
        return float(np.vdot(errors, errors)), gradient, activations[-1]
