"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each matrix's gradient covariance.

Spectra are smooth, so their features are strongly correlated, and plain Adam crawls along the
weak directions that hold the precision.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from hamfit.networks.residual import Weights

_MOMENTUM, _MEMORY, _COVARIANCE_MEMORY = 0.95, 0.99, 0.97


class Moments(NamedTuple):
    """Of one matrix. `first` and `second` are in the basis `axes`."""

    first: Any
    second: Any
    covariances: tuple[Any, Any]
    axes: tuple[Any, Any]


State = dict[str, Moments]


def start(weights: Weights) -> State:
    def of(rows: int, columns: int) -> Moments:
        covariances = jnp.zeros((rows, rows)), jnp.zeros((columns, columns))
        first, second = (jnp.zeros((rows, columns)) for _ in range(2))
        return Moments(first, second, covariances, (jnp.eye(rows), jnp.eye(columns)))

    return {name: of(*matrix.shape) for name, matrix in weights.items()}


def direction(gradient: Any, moments: Moments, step: Any) -> tuple[Any, Moments]:
    """The step to subtract, per unit of learning rate. `step` counts from 1."""
    left, right = moments.axes
    rotated = left.T @ gradient @ right
    first = moments.first + (1 - _MOMENTUM) * (rotated - moments.first)
    second = moments.second + (1 - _MEMORY) * (rotated**2 - moments.second)
    scaled = first / (1 - _MOMENTUM**step) / (jnp.sqrt(second / (1 - _MEMORY**step)) + 1e-9)
    products = gradient @ gradient.T, gradient.T @ gradient
    rows, columns = (
        _COVARIANCE_MEMORY * old + new
        for old, new in zip(moments.covariances, products, strict=True)
    )
    moments = Moments(first, second, (rows, columns), moments.axes)
    return left @ scaled @ right.T, moments


@jax.jit
def realigned(moments: Moments) -> Moments:
    """In the covariances' present eigenbasis."""
    rows, columns = (
        jnp.linalg.eigh(x / (jnp.trace(x) + 1e-30) + 1e-9 * jnp.eye(len(x)))[1]
        for x in moments.covariances
    )
    left, right = rows.T @ moments.axes[0], columns.T @ moments.axes[1]
    first, second = left @ moments.first @ right.T, left**2 @ moments.second @ right.T**2
    return Moments(first, second, moments.covariances, (rows, columns))
