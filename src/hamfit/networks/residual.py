"""The forward pass of the residual network, for NumPy and for JAX alike.

Chains lie end to end in rows of equal length. Each block lets a site see two other sites of its
chain and an average over its surroundings, so one set of weights serves every length.
"""

from typing import Any, NamedTuple

import numpy as np

from hamfit.core.arrays import Array

Weights = dict[str, Any]

N_OUTPUTS = 5
_SURROUNDINGS = 12.0


class Outputs(NamedTuple):
    """At each site. The first two are for the bond to the next site."""

    log_coupling: Any
    """In the unit of the features."""
    log_spread: Any
    """Of a Laplace distribution for `log_coupling`."""
    strangeness: Any
    """The log-odds that the spectra are not those of a chain like the training set's."""


def shapes(n_features: int, width: int, depth: int) -> dict[str, tuple[int, int]]:
    """Each matrix ends with a row of biases."""
    hidden = 3 * width // 2
    found = {"embed": (n_features + 1, width)}
    for block in range(depth):
        found[f"gate{block}"] = found[f"value{block}"] = (5 * width // 2 + 1, hidden)
        found[f"merge{block}"] = (hidden + 1, width)
    return found | {"head": (width + 1, N_OUTPUTS)}


def forward(xp: Any, weights: Weights, features: Array, sites: Array, lengths: Array) -> Outputs:
    """`xp` is NumPy or jax.numpy.

    `features` is row × slot × feature. `sites` and `lengths` give each slot's place in its chain,
    counted from 0, and that chain's length.
    """
    rows, slots = sites.shape

    def dense(name: str, x: Any) -> Any:
        flat = x.reshape(rows * slots, -1) @ weights[name][:-1] + weights[name][-1]
        return flat.reshape(rows, slots, -1)

    def normalised(x: Any) -> Any:
        return x * (xp.mean(x * x, axis=-1, keepdims=True) + 1e-6) ** -0.5

    def neighbour(x: Any, offset: int) -> Any:
        inside = (sites + offset >= 0) & (sites + offset < lengths)
        return xp.roll(x, -offset, axis=1) * inside[..., None]

    slot = xp.arange(slots)
    first = slot - sites
    near = xp.exp(-xp.minimum(((slot[:, None] - slot) / _SURROUNDINGS) ** 2, 30)).astype(np.float32)
    surroundings = near * (first[:, :, None] == first[:, None])
    surroundings = surroundings / xp.sum(surroundings, axis=-1, keepdims=True)

    state = dense("embed", features)
    half = state.shape[-1] // 2
    for block in range((len(weights) - 2) // 3):
        x, reach = normalised(state), 2 if block % 3 == 1 else 1
        passed, pooled = x[..., :half], surroundings @ x[..., half:]
        seen = xp.concatenate([x, neighbour(passed, -reach), neighbour(passed, reach), pooled], -1)
        gate = dense(f"gate{block}", seen)
        state = state + dense(
            f"merge{block}", gate * (1 + xp.tanh(gate / 2)) / 2 * dense(f"value{block}", seen)
        )
    own = dense("head", normalised(state))
    # A bond hears from the sites at both of its ends.
    bond = own[..., :2] + xp.roll(own[..., 2:4], -1, axis=1)
    return Outputs(0.3 * bond[..., 0], bond[..., 1] - 2.5, own[..., 4] - 2.5)
