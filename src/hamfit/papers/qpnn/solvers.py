"""Two ways to minimise a loss: solve for the last layer, or follow the paper's recipe."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import lstsq

from hamfit.core.arrays import Array
from hamfit.papers.qpnn import network
from hamfit.papers.qpnn.losses import Loss
from hamfit.papers.qpnn.network import Layers, Network

# With 128 features, more inputs leave room for less detail along each.
_SHARPNESSES = {1: (0.6, 2, 4), 2: (0.2, 0.4, 0.6), 3: (0.1, 0.3, 0.6)}
_BATCH, _LEARNING_RATE, _EPOCHS_PER_CALL = 32, 1e-3, 25


@partial(jax.jit, static_argnums=(1, 2))
def _features(layers: Layers, axis: int, order: int, points: Any) -> Any:
    return network.derivative(partial(network.features, layers), axis, order, points)


def solve_last_layer(loss: Loss, rng: np.random.Generator) -> Network:
    """The loss is linear in the last layer, so least squares minimises it in one step.

    The hidden layers stay random. A few sharpnesses are tried, and judged on points held out.
    """
    candidates = []
    places = np.unique(loss.residuals[0].terms[0].points, axis=0, return_inverse=True)[1]
    held = np.tile(places.ravel() % 7 == 3, len(loss.residuals))
    with jax.enable_x64(True):
        for sharpness in _SHARPNESSES[min(len(loss.box), 3)]:
            layers = network.spread_layers(loss.box, sharpness, rng)
            rows, target = _linear_system(loss, layers)
            last = lstsq(rows[~held], target[~held], cond=1e-14, lapack_driver="gelsy")[0]
            layers[-1] = last[:-1, None], last[-1:]
            candidates.append((np.linalg.norm((rows @ last - target)[held]), layers))
    layers = min(candidates, key=lambda candidate: candidate[0])[1]
    if loss.anchor:
        # Only the anchor sees the last bias, so it is met exactly.
        point, value = loss.anchor
        layers[-1] = layers[-1][0], layers[-1][1] + value - Network(layers)(*point)
    return Network(layers)


def _linear_system(loss: Loss, layers: Layers) -> tuple[Array, Array]:
    blocks = []
    for residual in loss.residuals:
        rows = np.zeros((len(residual.target), network.WIDTHS[-2] + 1))
        for points, factor, axis, order in residual.terms:
            rows[:, :-1] += factor[:, None] * np.asarray(_features(layers, axis, order, points))
            rows[:, -1] += factor * (order == 0)
        blocks.append(np.c_[rows, residual.target] * residual.weight[:, None])
    system = np.vstack(blocks)
    return system[:, :-1], system[:, -1]


def train_with_adam(loss: Loss, rng: np.random.Generator, epochs: int) -> Network:
    """The paper's recipe: Adam at 0.001 on every weight, in batches of 32 and single precision."""
    import optax

    optimiser = optax.adam(_LEARNING_RATE)
    to_device = partial(jnp.asarray, dtype=jnp.float32)

    def cost(layers: Layers, batch: Any) -> Any:
        function, total = partial(network.output, layers), jnp.zeros((), jnp.float32)
        for residual in loss.residuals:
            miss = -to_device(residual.target)[batch]
            for points, factor, axis, order in residual.terms:
                values = network.derivative(function, axis, order, to_device(points)[batch])
                miss += to_device(factor)[batch] * values
            total += jnp.mean(miss**2)
        if loss.anchor:
            total += (function(to_device(loss.anchor[0])) - to_device(loss.anchor[1])) ** 2
        return total

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        updates, moments = optimiser.update(jax.grad(cost)(state[0], batch), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    run = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches)[0])
    layers = jax.tree.map(to_device, network.paper_layers(len(loss.box), rng))
    state, n = (layers, optimiser.init(layers)), len(loss.residuals[0].target)
    # Short compiled stretches cost nothing in speed, and let Ctrl-C through.
    for done in range(0, epochs, _EPOCHS_PER_CALL):
        n_epochs = min(_EPOCHS_PER_CALL, epochs - done)
        orders = [rng.permutation(n)[: n // _BATCH * _BATCH] for _ in range(n_epochs)]
        state = jax.block_until_ready(run(state, np.reshape(orders, (-1, _BATCH))))
    return Network(jax.tree.map(partial(np.asarray, dtype=float), state[0]))
