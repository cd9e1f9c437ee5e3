"""A multilayer perceptron with two heads: the classes' probabilities, and each offer's value.

An offer's value is the share of the Gini impurity that its result is expected to remove: the
expected Brier gain over the impurity. The design is adapted from DIME (Gadgil, Covert and Lee
2024), which estimates conditional mutual information in place of that gain.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, Indices, Saved, State
from costfa_plugins._checks import finite
from costfa_plugins._numerics import product, softmax

Singles: TypeAlias = NDArray[np.float32]

_MOST_WEIGHT = 1e6
"""A bound on saved weights, under which three layers stay finite in single precision."""


@attrs.frozen(eq=False)
class Network:
    """Each layer's weights and biases. The last one gives the classes, then the offers."""

    weights: Sequence[Singles]
    biases: Sequence[Singles]
    n_classes: int

    @classmethod
    def over(cls, parameters: Singles, sizes: Sequence[int], n_classes: int) -> "Network":
        """Return a network whose arrays are views of one vector."""
        shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        parts = np.split(parameters, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return cls(arrays[: len(sizes) - 1], arrays[len(sizes) - 1 :], n_classes)

    def layers(self, inputs: Singles, multiply: Callable[..., Any] = np.matmul) -> list[Singles]:
        """Return the input, each hidden layer's activations, and the output."""
        layers = [inputs]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layers.append(scores := multiply(layers[-1], weights))
            scores += biases
            if weights is not self.weights[-1]:
                np.maximum(scores, 0, out=scores)
        return layers

    def predict(self, inputs: Singles, *, alone: bool = True) -> tuple[Floats, Floats]:
        """Return the probabilities, and the offers' values.

        With ``alone``, which is slower, a case's rounding does not depend on the batch.
        """
        scores = self.layers(inputs, product if alone else np.matmul)[-1].astype(np.float64)
        classes, offers = scores[:, : self.n_classes], scores[:, self.n_classes :]
        return softmax(classes.T), 1 / (1 + np.exp(-offers.clip(-30, 30)))

    def scaled(self, scale: float, centre: Floats) -> "Network":
        """Return the network with its classes' scores drawn towards some log-odds, or away."""
        weights, biases, k = self.weights[-1].copy(), self.biases[-1].copy(), self.n_classes
        weights[:, :k] *= scale
        biases[:k] = scale * biases[:k] + (1 - scale) * centre
        return Network([*self.weights[:-1], weights], [*self.biases[:-1], biases], k)

    def with_heads(self, heads: Indices) -> "Network":
        """Return the network for other offers, each valued as an old one; or at -1, as a half."""
        columns = np.append(np.arange(self.n_classes), self.n_classes + heads)
        used = np.append(np.ones(self.n_classes, bool), heads >= 0)
        weights, biases = self.weights[-1][:, columns] * used, self.biases[-1][columns] * used
        return Network([*self.weights[:-1], weights], [*self.biases[:-1], biases], self.n_classes)

    def backpropagate(self, layers: list[Singles], slope: Singles, into: "Network") -> None:
        """Write the gradient of a loss, given its gradient at the output."""
        for at in reversed(range(len(self.weights))):
            np.matmul(layers[at].T, slope, out=into.weights[at])
            np.matmul(np.ones(len(slope), np.float32), slope, out=into.biases[at])
            if at:
                slope = slope @ self.weights[at].T
                slope *= layers[at] > 0

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        pairs = zip(self.weights, self.biases, strict=True)
        return {"layers": [{"weights": weights, "biases": biases} for weights, biases in pairs]}

    @classmethod
    def restore(cls, saved: Saved, n_inputs: int, n_offers: int) -> "Network":
        """Rebuild the network from a model file."""
        weights, biases, width, layers = [], [], n_inputs, saved.each("layers")
        for layer in layers:
            weights.append(finite(layer, "weights", [width, None], most=_MOST_WEIGHT))
            width = weights[-1].shape[1]
            biases.append(finite(layer, "biases", [width], most=_MOST_WEIGHT))
        sound = len(layers) == 3 and width == saved.n_classes + n_offers
        saved.require(sound, "the network does not match the classes and offers")
        singles = [[each.astype(np.float32) for each in arrays] for arrays in (weights, biases)]
        return cls(singles[0], singles[1], saved.n_classes)
