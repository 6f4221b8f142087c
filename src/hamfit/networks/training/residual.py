"""From a training set to a calibrated residual network."""

from dataclasses import asdict, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.networks.features import Cells, Maps
from hamfit.networks.network import ResidualNetwork
from hamfit.networks.residual import Weights
from hamfit.networks.stage import Stage, scouted
from hamfit.networks.supply import Supply
from hamfit.networks.training import scores
from hamfit.networks.training.descent import Schedule, descend
from hamfit.networks.training.examples import Units, batches

# In units of the bias window, and of the coupling.
SCOUT_CELLS = Cells(48, 1.0, 0.12)
SCALED_CELLS = Cells(96, 4.0, 1.1)

# The share of the chains kept back to calibrate and score on, unless that is too few or too many.
_HELD_OUT, _FEWEST_HELD, _MOST_HELD_OUT = 0.04, 200, 0.3
_TEST_DRAWS = 150


def train_residual(
    chains: Supply, schedule: Schedule, *, members: int, seed: int, progress: Progress
) -> ResidualNetwork:
    rng = np.random.default_rng(seed)
    source, held = chains.split(
        min(_MOST_HELD_OUT, max(_HELD_OUT, _FEWEST_HELD / len(chains))), rng
    )

    def trained(name: str, schedule: Schedule, cells: Cells, units: Units, share: Array) -> Weights:
        def report(step: int, loss: float) -> None:
            done = float(np.interp(step, (0, schedule.steps), share))
            progress(f"{name}, step {step:,} of {schedule.steps:,}, loss {loss:.2f}", done)

        supply = batches(source, cells, units, schedule.sites_a_batch, schedule.steps, rng)
        return descend(schedule, cells.n_features, supply, rng, report)

    if chains.card.couplings is None:
        start = 0.04 / members
        small = Schedule(
            schedule.steps // 8 + 1, width=min(schedule.width, 48), depth=min(schedule.depth, 3)
        )
        weights = trained("Scout", small, SCOUT_CELLS, _whole_window, np.array([0, start]))
        scout = Stage(SCOUT_CELLS, (weights,))
        cells, units = SCALED_CELLS, _as_scouted(scout)
    else:
        start, scout = 0.0, None
        cells, units = _fixed_view(float(np.mean(chains.card.couplings)), chains.card.max_bias)
    marks = np.linspace(start, 0.98, members + 1)
    found = [
        trained(f"Network {n + 1} of {members}", schedule, cells, units, marks[n : n + 2])
        for n in range(members)
    ]
    progress("Calibrating", 0.98)
    card = replace(chains.card, training=asdict(schedule) | {"members": members, "seed": seed})
    network = ResidualNetwork(card, Stage(cells, tuple(found)), scout)
    return _calibrated(network, *held.split(0.5, rng), rng)


def _whole_window(maps: Maps, rng: np.random.Generator | None = None) -> Array:
    return np.full(len(maps.didv), maps.bias[-1])


def _fixed_view(coupling: float, max_bias: float) -> tuple[Cells, Units]:
    """The instrument's window, in units of the typical coupling."""
    reach = max_bias / coupling
    return Cells(80, reach, min(1.5 * reach, 2.5)), lambda maps, _: np.full(
        len(maps.didv), coupling
    )


def _as_scouted(scout: Stage) -> Units:
    """The scout's own answers, faults and all. The true scale would give the couplings away."""

    def units(maps: Maps, rng: np.random.Generator) -> Array:
        scale, _ = scouted(scout, maps, _whole_window(maps), mirrored=False)
        return scale * np.exp(rng.normal(0, 0.025, len(scale)))

    return units


def _calibrated(
    network: ResidualNetwork, validation: Supply, test: Supply, rng: np.random.Generator
) -> ResidualNetwork:
    def answers(source: Supply) -> tuple[Array, Array, Array]:
        rows = []
        for _ in range(min(_TEST_DRAWS, len(source) // 8 + 1)):
            drawn = source.draw(rng, hard=False)
            guess = network.guess(drawn.maps)
            rows.append(np.reshape([guess.couplings, drawn.couplings, guess.errors], (3, -1)))
        predicted, true, errors = np.hstack(rows)
        return predicted, true, errors

    factor = scores.error_scale(*answers(validation))
    predicted, true, errors = answers(test)
    found = scores.summary(predicted, true, factor * errors)
    return replace(network, card=replace(network.card, error_scale=factor, scores=found))
