"""The paper's network: tanh layers of 32, 128 and 128, with a skip around the last of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError

Layers = list[tuple[Any, Any]]
"""The weights and biases of each layer."""
WIDTHS = (32, 128, 128, 1)


def paper_layers(n_inputs: int, rng: np.random.Generator) -> Layers:
    """PyTorch's default start, which the paper used."""
    return [
        (rng.uniform(-1, 1, (a, b)) / np.sqrt(a), rng.uniform(-1, 1, b) / np.sqrt(a))
        for a, b in pairwise((n_inputs, *WIDTHS))
    ]


def spread_layers(box: Array, sharpness: float, rng: np.random.Generator) -> Layers:
    """A start whose first units turn over inside `box`, so that the features are a good basis."""
    low, high = box.T[:, :, None]
    weights = sharpness * rng.standard_normal((len(box), WIDTHS[0])) * 2 / (high - low)
    steps = (np.arange(WIDTHS[0]) + 0.5) / WIDTHS[0]
    centres = low + (high - low) * np.array([rng.permutation(steps) for _ in box])
    layers = [(weights, -(weights * centres).sum(axis=0))]
    for a, b in pairwise(WIDTHS):
        layers.append((rng.standard_normal((a, b)) / np.sqrt(a), 0.3 * rng.standard_normal(b)))
    return layers


def features(layers: Layers, points: Any) -> Any:
    """What the last layer sees."""
    first = jnp.tanh(points @ layers[0][0] + layers[0][1])
    second = jnp.tanh(first @ layers[1][0] + layers[1][1])
    return second + jnp.tanh(second @ layers[2][0] + layers[2][1])


def output(layers: Layers, points: Any) -> Any:
    return (features(layers, points) @ layers[3][0] + layers[3][1])[..., 0]


def derivative(function: Callable[[Any], Any], axis: int, order: int, points: Any) -> Any:
    """Of a function that acts on each row of `points`, by forward differentiation."""
    if order == 0:
        return function(points)
    tangent = jnp.zeros_like(points).at[..., axis].set(1)
    return jax.jvp(partial(derivative, function, axis, order - 1), (points,), (tangent,))[1]


_output = jax.jit(output)


@dataclass(frozen=True, eq=False)
class Network:
    """A learnt function. Call it with one coordinate per axis, and time last."""

    layers: Layers

    def __call__(self, *coordinates: ArrayLike) -> Array:
        if len(coordinates) != (n_inputs := len(self.layers[0][0])):
            raise HamfitError(f"This network takes {n_inputs} coordinates, not {len(coordinates)}.")
        points = np.stack(np.broadcast_arrays(*coordinates), axis=-1).astype(float)
        with jax.enable_x64(True):
            return np.asarray(_output(self.layers, points))
