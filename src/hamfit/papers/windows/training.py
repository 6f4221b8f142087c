"""The training of Lupi et al., setting by setting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.networks.residual import Weights
from hamfit.networks.supply import Supply
from hamfit.networks.training import scores
from hamfit.papers.windows import network as windows
from hamfit.papers.windows.network import WindowNetwork

MEMBERS, EPOCHS = 10, 100
TEST, VALIDATION = 0.1, 0.2
BATCH, RATE, LEAST_RATE = 128, 3e-4, 1e-6
HUBER, L2, DROPOUT = 0.02, 3e-4, 0.25
STOP_AFTER, HALVE_AFTER = 12, 4

_NORMALISED = ("first", "second")
_ADAM = optax.scale_by_adam(eps=1e-7)


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Array
    """Normalised maps."""
    couplings: Array

    @classmethod
    def of(cls, chains: Supply, rng: np.random.Generator) -> "Examples":
        drawn = chains.every_chain(rng)
        return cls(windows.normalised(drawn.maps.bias, drawn.maps.didv), drawn.couplings)

    def fidelities(self, network: WindowNetwork) -> list[float]:
        """As the paper has it: each member's, on windows, before any averaging."""
        true = windows.pairs_of(self.couplings)
        return [scores.fidelity(pairs, true) for pairs in network.pairs(self.inputs)]


@dataclass(frozen=True, eq=False)
class Trained:
    network: WindowNetwork
    test_chains: Supply
    test: Examples
    losses: list[Array]
    """For each member, epoch × (training, validation)."""


def train_windows(
    chains: Supply,
    *,
    layout: str = "dense",
    members: int = MEMBERS,
    epochs: int = EPOCHS,
    seed: int = 0,
    progress: Progress,
) -> Trained:
    card = chains.card
    if len(card.lengths) > 1 or card.lengths[0] < 3 or card.couplings is None:
        raise HamfitError(
            "The paper's recipe needs a set with one length of 3 sites or more, and one "
            "instrument. Make it with: hamfit generate paper"
        )
    rng, (low, high) = np.random.default_rng(seed), card.couplings
    rest, test_chains = chains.split(TEST, rng)
    training, validation, test = (
        Examples.of(x, rng) for x in (*rest.split(VALIDATION, rng), test_chains)
    )

    def examples(part: Examples) -> tuple[Array, Array]:
        scaled = (part.couplings - low) / (high - low or 1)
        return windows.windows_of(part.inputs), windows.pairs_of(scaled)

    def report(member: int, epoch: int) -> None:
        stage = f"Network {member + 1} of {members}, epoch {epoch}"
        progress(stage, (member + epoch / epochs) / members)

    found = [
        _member(layout, examples(training), examples(validation), epochs, rng, partial(report, n))
        for n in range(members)
    ]
    card = replace(card, training={"members": members, "epochs": epochs, "seed": seed})
    network = WindowNetwork(card, layout, tuple(x for x, _ in found), _usual(training.inputs))
    network = _calibrated(network, validation, test)
    return Trained(network, test_chains, test, [losses for _, losses in found])


def _member(
    layout: str,
    training: tuple[Array, Array],
    validation: tuple[Array, Array],
    epochs: int,
    rng: np.random.Generator,
    report: Callable[[int], None],
) -> tuple[Weights, Array]:
    weights, statistics = _initial(layout, training[0].shape[2], rng)
    state, on_device = (weights, statistics, _ADAM.init(weights)), jax.device_put(training)
    size = min(BATCH, len(training[0]))
    rate, stalled, losses, best = RATE, 0, [], (np.inf, weights | statistics)
    for epoch in range(1, epochs + 1):
        order = rng.permutation(len(training[0]))[: len(training[0]) // size * size]
        key = jax.random.key(rng.integers(2**31))
        state, loss = _epoch(layout, state, on_device, order.reshape(-1, size), rate, key)
        latest = state[0] | state[1]
        losses.append((float(loss), float(_validation_loss(layout, latest, *validation))))
        stalled = 0 if losses[-1][1] < best[0] else stalled + 1
        if not stalled:
            best = losses[-1][1], latest
        elif stalled % HALVE_AFTER == 0:
            rate = max(rate / 2, LEAST_RATE)
        report(epoch)
        if stalled == STOP_AFTER:
            break
    # The penalty drives unused weights towards denormal numbers, which are slow to multiply.
    kept = {name: np.where(np.abs(x) < 1e-12, 0, x) for name, x in best[1].items()}
    return kept, np.array(losses)


def _initial(layout: str, points: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
    """Glorot's uniform weights, and batch normalisation's running statistics."""
    weights: Weights = {}
    statistics: Weights = {}
    for name, shape in windows.shapes(layout, points).items():
        zeros = np.zeros(shape[1], np.float32)
        weights[name] = (np.sqrt(6 / sum(shape)) * rng.uniform(-1, 1, shape)).astype(np.float32)
        weights[f"{name}_bias"] = zeros
        if name in _NORMALISED:
            weights |= {f"{name}_gain": zeros + 1, f"{name}_shift": zeros}
            statistics |= {f"{name}_mean": zeros, f"{name}_variance": zeros + 1}
    return weights, statistics


def _cost(weights: Weights, predicted: Any, targets: Any) -> Any:
    penalty = sum(jnp.sum(x**2) for x in weights.values() if x.ndim == 2)
    return jnp.mean(optax.huber_loss(predicted, targets, delta=HUBER)) + L2 * penalty


@partial(jax.jit, static_argnums=0)
def _validation_loss(layout: str, weights: Weights, inputs: Any, targets: Any) -> Any:
    return _cost(weights, windows.forward(jnp, layout, weights, inputs), targets)


def _training_loss(weights: Weights, layout: str, inputs: Any, targets: Any, key: Any) -> Any:
    seen = {}

    def standardise(name: str, x: Any) -> Any:
        flat = x.reshape(-1, x.shape[-1])
        mean, variance = flat.mean(axis=0), flat.var(axis=0)
        seen.update({f"{name}_mean": mean, f"{name}_variance": variance})
        return windows.standardised(x, mean, variance)

    def drop(name: str, x: Any) -> Any:
        # A byte for each unit: random bits cost more here than the layer itself.
        words = jax.random.bits(jax.random.fold_in(key, _NORMALISED.index(name)), (x.size // 4,))
        kept = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(x.shape) >= 256 * DROPOUT
        return x * kept / (1 - DROPOUT)

    predicted = windows.forward(jnp, layout, weights, inputs, standardise, drop)
    return _cost(weights, predicted, targets), seen


@partial(jax.jit, static_argnums=0)
def _epoch(layout: str, state: Any, examples: Any, batches: Any, rate: Any, key: Any) -> Any:
    def step(state: Any, batch: Any) -> Any:
        (weights, statistics, moments), (rows, key) = state, batch
        (loss, seen), gradients = jax.value_and_grad(_training_loss, has_aux=True)(
            weights, layout, examples[0][rows], examples[1][rows], key
        )
        directions, moments = _ADAM.update(gradients, moments)
        weights = {name: x - rate * directions[name] for name, x in weights.items()}
        return (weights, optax.incremental_update(seen, statistics, 0.01), moments), loss

    state, losses = jax.lax.scan(step, state, (batches, jax.random.split(key, len(batches))))
    return state, losses.mean()


def _usual(inputs: Array) -> Weights:
    spectra = inputs.reshape(-1, inputs.shape[2]).astype(float)
    variances, axes = np.linalg.eigh(np.cov(spectra.T))
    whitening = axes / np.sqrt(variances + 1e-5 * variances[-1])
    return {"mean": spectra.mean(axis=0), "whitening": whitening}


def _calibrated(network: WindowNetwork, validation: Examples, test: Examples) -> WindowNetwork:
    inputs = validation.inputs
    least, most = np.quantile(network.distance(inputs), [0.001, 0.999])
    limits = {"limits": np.array([least / 1.2, most * 1.2])}
    network = replace(network, usual=network.usual | limits)
    predicted = network.from_inputs(inputs).couplings
    typical = {"rms_error_mev": float(np.sqrt(np.mean((predicted - validation.couplings) ** 2)))}
    network = replace(network, card=replace(network.card, scores=typical))
    factor = scores.error_scale(predicted, validation.couplings, network.from_inputs(inputs).errors)
    guess = network.from_inputs(test.inputs)
    found = typical | scores.summary(guess.couplings, test.couplings, factor * guess.errors)
    found["window_fidelity"] = float(np.mean(test.fidelities(network)))
    return replace(network, card=replace(network.card, error_scale=factor, scores=found))
