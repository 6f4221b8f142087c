"""Training one residual network, on a GPU where JAX finds one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hamfit.core.errors import HamfitError
from hamfit.networks.residual import Weights, forward, shapes
from hamfit.networks.training import soap
from hamfit.networks.training.examples import Batch

# The optimiser's moments need this many steps before the full rate is safe.
_WARM_UP = 60
_WEIGHT_DECAY = 0.02
# A relative spread below which a map counts as learnt, and gets less of the gradient.
_EASY = 0.008


@dataclass(frozen=True)
class Schedule:
    steps: int
    width: int
    depth: int
    sites_a_batch: int = 1536
    rate: float = 4e-3


def descend(
    schedule: Schedule,
    n_features: int,
    batches: Iterator[Batch],
    rng: np.random.Generator,
    report: Callable[[int, float], None],
) -> Weights:
    """`report` hears the number of steps done and the recent loss."""
    weights = {
        name: jnp.asarray(_initial(name, shape, rng))
        for name, shape in shapes(n_features, schedule.width, schedule.depth).items()
    }
    state, losses = soap.start(weights), []
    for step, batch in zip(range(1, schedule.steps + 1), batches, strict=False):
        rate = schedule.rate * min(step / _WARM_UP, 1, 1.25 * (1 - (step - 1) / schedule.steps))
        weights, state, loss = _step(weights, state, batch, step, rate)
        losses.append(loss)
        # The eigenbases settle as training goes on, and each renewal costs several steps.
        if step % (10 if step < 100 else 25 if step < 1000 else 60) == 0:
            state = {name: soap.realigned(moments) for name, moments in state.items()}
        if step % 20 == 0 or step == schedule.steps:
            recent, losses = float(np.mean(jax.device_get(losses))), []
            if not np.isfinite(recent):
                raise HamfitError(f"Training diverged at step {step}. Try another `seed`.")
            report(step, recent)
    return {name: np.asarray(matrix) for name, matrix in weights.items()}


def _initial(name: str, shape: tuple[int, int], rng: np.random.Generator) -> Any:
    gain = 0.02 if name == "head" else 0.3 if name.startswith("merge") else 1.0
    matrix = rng.normal(0, gain / np.sqrt(shape[0]), shape).astype(np.float32)
    matrix[-1] = 0
    return matrix


def _loss(weights: Weights, batch: Batch) -> Any:
    found = forward(jnp, weights, batch.features, batch.sites, batch.lengths)
    bonds = batch.genuine & (batch.sites < batch.lengths - 1)
    miss = jnp.abs(found.log_coupling - batch.log_couplings)
    # Laplace's likelihood, tempered so that the easiest maps do not take all of the gradient.
    share = jax.lax.stop_gradient(jax.nn.sigmoid(found.log_spread - np.log(_EASY)))
    misfit = share * (miss * jnp.exp(-found.log_spread) + found.log_spread)
    confusion = optax.sigmoid_binary_cross_entropy(found.strangeness, ~batch.genuine)
    return jnp.sum(misfit * bonds) / (bonds.sum() + 1) + jnp.mean(confusion * (batch.lengths > 1))


@partial(jax.jit, donate_argnums=(0, 1))
def _step(
    weights: Weights, state: soap.State, batch: Batch, step: Any, rate: Any
) -> tuple[Weights, soap.State, Any]:
    loss, gradients = jax.value_and_grad(_loss)(weights, batch)
    moved, renewed = {}, {}
    for name, matrix in weights.items():
        direction, renewed[name] = soap.direction(gradients[name], state[name], step)
        moved[name] = matrix - rate * (direction + _WEIGHT_DECAY * matrix)
    return moved, renewed, loss
