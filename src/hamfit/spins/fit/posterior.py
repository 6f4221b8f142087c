"""The probability of the unknowns and of every measurement's effects, given the data."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.pulse import pulse
from hamfit.fitting.least_squares import Positive, minimise, solve_positive
from hamfit.fitting.mixed_model import Design, Linearised, VarianceModel, learn_variances
from hamfit.fitting.noise import RowNoise
from hamfit.spins.excitations import Excitations, Slopes
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.stm.effect import Values
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.grid import Grid
from hamfit.spins.stm.layout import Layout
from hamfit.spins.stm.signal import Signal

# Random effects whose size in the spectrum grows with the site's gain.
_TIMES_GAIN = ("shape", "site_width", "site_overshoot", "site_pickup")


@dataclass(frozen=True, eq=False)
class Block:
    """One measurement at one level of detail, with the present estimate of its variances."""

    experiment: Experiment
    data: Symmetrised
    grid: Grid
    layout: Layout
    variances: VarianceModel
    logs: Array
    resolution: float
    is_rough: bool = False
    gain_penalty: Array | float = 0.0
    """The cost of a unit of each site's gain. A larger gain lets smaller random effects do the
    same work; this is the Occam factor that pays for it, without which gains come out high."""
    held: tuple[Excitations, Elements] | None = None
    """Given where the Hamiltonian is held and only the effects are fitted."""

    @cached_property
    def noise(self) -> RowNoise:
        return self.variances.noise(self.logs)

    @cached_property
    def targets(self) -> Array:
        return np.nan_to_num(self.data.values)

    def solve(self, values: Array) -> tuple[Excitations, Elements]:
        excitations = self.experiment.solve(values, self.resolution, rough=self.is_rough)
        return excitations, self.experiment.elements(values, self.resolution)

    def learnt_size(self, effect: str) -> float:
        """How much of its prior's spread a learnt effect uses."""
        if effect not in self.layout.learnt:
            return 0.0
        return float(self.variances.split(self.logs)[1][self.layout.learnt.index(effect)] ** 0.5)

    @cached_property
    def prior_variance(self) -> Array:
        factors = self.variances.prior_factors(self.logs)
        return self.layout.variance * factors[-len(self.layout.variance) :]


class BlockPoint:
    """One measurement's model, with its linear effects solved in closed form."""

    def __init__(self, block: Block, coordinates: Coordinates, x: Array, vector: Array) -> None:
        self.block, self._coordinates, self._x = block, coordinates, x
        self.excitations, self.elements = block.held or block.solve(coordinates.values(x))
        self.effects = block.layout.unpack(vector)
        self.signal = self.signal_on(block.grid)
        self.reweigh(block)

    def signal_on(self, grid: Grid, values: Values | None = None) -> Signal:
        values = self.effects if values is None else values
        return Signal(grid, self.block.layout, values, self.excitations, self.elements)

    def reweigh(self, block: Block) -> None:
        """Solve the linear effects for the variances of `block`."""
        self.block, layout, names = block, block.layout, list(self.signal.linear)
        target = block.targets - self.signal.common
        curves = np.stack(np.broadcast_arrays(*self.signal.linear.values(), target), axis=1)
        white = block.noise.whiten(curves)
        gram = white @ white.transpose(0, 2, 1)
        precision, mean = (
            layout.at_sites(x, names) for x in (1 / block.prior_variance, layout.mean)
        )
        curvature = gram[:, :-1, :-1] + precision[:, None] * np.eye(len(names))
        gram[:, :-1, -1] += precision * mean
        gram[:, names.index("gain"), -1] -= block.gain_penalty
        solved = np.linalg.solve(curvature, gram[:, :-1, -1:])
        for stale in ("_white", "normal_equations", "information"):
            self.__dict__.pop(stale, None)
        self.effects |= {name: solved[:, column] for column, name in enumerate(names)}
        self.vector = layout.pack(self.effects)
        self.residual = target - np.sum(solved * curves[:, :-1], axis=1)
        self.white_residual = white[:, -1] - np.sum(solved * white[:, :-1], axis=1)
        deviation = self.vector - layout.mean
        penalty = layout.pack({"gain": np.reshape(block.gain_penalty, (-1, 1))})
        self.pull = deviation / block.prior_variance + penalty
        self.cost = 0.5 * float(np.sum(self.white_residual**2) + (self.pull + penalty) @ deviation)

    @property
    def step_shares(self) -> Array:
        """The height of all steps, seen or beyond the window, over each spectrum's amplitude."""
        heights = np.abs(self.effects["gain"][:, 0]) * self.excitations.weights.sum(axis=1)
        return np.where(self.block.data.observed.any(axis=1), heights, np.nan)

    @property
    def n_steps(self) -> int:
        """How many different levels show a step within the window."""
        energies, reach = self.excitations.energies, self.block.data.bias[-1]
        shown = energies[(self.excitations.weights.max(axis=0) > 1e-3) & (energies < reach)]
        return int(np.count_nonzero(np.unique(np.round(np.abs(shown) / reach, 4))))

    @cached_property
    def _slopes(self) -> Slopes:
        """By the unknowns' coordinates."""
        return self.excitations.slopes(self.directions)

    @property
    def gap_rates(self) -> Array:
        """The derivative of the spins' gap by each unknown."""
        return self._slopes.gap / self._coordinates.rates(self._x)

    @cached_property
    def directions(self) -> Array:
        values, rates = self._coordinates.values(self._x), self._coordinates.rates(self._x)
        return rates[:, None] * self.block.experiment.directions(values)

    @cached_property
    def design(self) -> Design:
        slopes = None if self.block.held else self._slopes
        columns = self.signal.derivatives(self.block.layout, slopes, len(self._x))
        return Design(columns, len(self._x) + self.block.layout.n_shared)

    @cached_property
    def _white(self) -> Design:
        return Design(self.block.noise.whiten(self.design.columns), self.design.n_shared)

    def projected(self, curves: Array) -> tuple[Array, Array, Array]:
        """Further columns' products with themselves, with the residual and with the design."""
        noise = self.block.noise
        white = noise.whiten_alike(curves[0]) if len(curves) == 1 else noise.whiten(curves)
        overlaps = np.sum(white @ self.white_residual[..., None], axis=(0, 2))
        norms = np.einsum("nkv,nkv->k", white, white)
        return norms, overlaps, self._white.project(white.transpose(0, 2, 1))

    @cached_property
    def information(self) -> tuple[Array, Array]:
        """This measurement's part of `State.information`."""
        (gradient, curvature), n = self.normal_equations, len(self._x)
        absorbed = solve_positive(curvature[n:, n:], curvature[n:, :n])
        matrix = curvature[:n, :n] - curvature[:n, n:] @ absorbed
        return matrix, matrix @ self._x - gradient[:n] + absorbed.T @ gradient[n:]

    @cached_property
    def normal_equations(self) -> tuple[Array, Array]:
        """Over the unknowns and then the effects, without the unknowns' prior."""
        white = self._white
        none = np.zeros(len(self._x))
        gradient = np.append(none, self.pull) - white.project(self.white_residual[..., None])[:, 0]
        return gradient, white.gram() + np.diag(np.append(none, 1 / self.block.prior_variance))

    def learnt(self, tolerance: float) -> tuple[Block, float]:
        """The block with its variances learnt here, and minus its log evidence."""
        block = self.block
        fit = Linearised(
            self.design,
            self.residual,
            np.append(self._x, self.vector - block.layout.mean),
            np.append(np.ones(len(self._x)), block.layout.variance),
        )
        logs, evidence = learn_variances(fit, block.variances, block.logs, tolerance)
        determined = block.layout.unpack(evidence.determined[len(self._x) :])
        counts = sum(
            determined[name].sum(axis=-1) / (1 if determined[name].ndim == 2 else len(fit.residual))
            for name in determined.keys() & _TIMES_GAIN
        )
        # The penalty stands for counts × log(gain), and must not push a gain through zero.
        gains = self.effects["gain"][:, 0]
        penalty = counts * gains / (gains**2 + 1) * block.data.observed.any(axis=1)
        surprise = -sum(np.log(x.odds) for x in block.layout if x.is_in(self.effects))
        return replace(block, logs=logs, gain_penalty=penalty), evidence.cost + surprise


class State:
    """The whole problem at one point: the unknowns' coordinates, then each block's effects."""

    def __init__(self, coordinates: Coordinates, blocks: list[Block], x: Array) -> None:
        pulse()
        self.coordinates, self.blocks = coordinates, blocks
        sizes = [len(coordinates.unknowns), *(len(block.layout.mean) for block in blocks)]
        self._own, *self.places = np.split(np.arange(len(x)), np.cumsum(sizes)[:-1])
        self.unknown = x[self._own]
        self.values = coordinates.values(self.unknown)
        self.points = [
            BlockPoint(block, coordinates, self.unknown, x[places])
            for block, places in zip(blocks, self.places, strict=True)
        ]
        self.converged = False

    @property
    def x(self) -> Array:
        return np.concatenate([self.unknown, *(point.vector for point in self.points)])

    @property
    def cost(self) -> float:
        prior = 0.5 * self.unknown @ self.coordinates.precision @ self.unknown
        return float(prior) + sum(point.cost for point in self.points)

    @property
    def lacks_steps(self) -> bool:
        """With free gains one step is one number, which cannot fix several unknowns."""
        return sum(point.n_steps for point in self.points) < min(len(self.values), 2)

    def normal_equations(self) -> tuple[Array, Array]:
        gradient, curvature = (part.copy() for part in self._from_data)
        gradient[self._own] += self.coordinates.precision @ self.unknown
        bend = self.coordinates.bend(self.unknown, gradient[self._own])
        curvature[np.ix_(self._own, self._own)] += self.coordinates.precision + bend
        return gradient, curvature

    @cached_property
    def _from_data(self) -> tuple[Array, Array]:
        size = len(self.x)
        gradient, curvature = np.zeros(size), np.zeros((size, size))
        for point, places in zip(self.points, self.places, strict=True):
            places = np.append(self._own, places)
            slope, bend = point.normal_equations
            gradient[places] += slope
            curvature[np.ix_(places, places)] += bend
        return gradient, curvature

    def information(self) -> tuple[Array, Array]:
        """What the data alone say of the unknowns, with every effect integrated out.

        Minus the log likelihood is ½ xᵀ M x − xᵀ b in their coordinates; this returns M and b.
        """
        matrices, pulls = zip(*(point.information for point in self.points), strict=True)
        return np.sum(matrices, axis=0), np.sum(pulls, axis=0)

    def descended(self, tolerance: float, max_evaluations: int) -> "State":
        start = self.x

        def evaluate(x: Array) -> Any:
            try:
                return self if x is start else State(self.coordinates, self.blocks, x)
            except HamfitError:
                return SimpleNamespace(cost=np.inf)  # The solver cannot go there: step back.

        steps = [self.coordinates.max_step, *(block.layout.max_step for block in self.blocks)]
        best = minimise(
            evaluate,
            start,
            max_step=np.concatenate(steps),
            tolerance=tolerance,
            max_evaluations=max_evaluations,
        )
        best.point.converged = best.converged
        return best.point

    def learn(self, tolerance: float) -> float:
        """Learn the variances and the couplings' spread here. Returns minus the log evidence."""
        learnt = [point.learnt(tolerance) for point in self.points]
        self.blocks = [block for block, _ in learnt]
        for point, block in zip(self.points, self.blocks, strict=True):
            point.reweigh(block)
        self.__dict__.pop("_from_data", None)
        self.coordinates, gain = self.coordinates.learnt(*self.information())
        # Each measurement's evidence has integrated over the unknowns, which all of them share.
        own = sum(_integrated(*point.information) for point in self.points)
        return sum(cost for _, cost in learnt) - own + _integrated(*self.information()) - gain


def _integrated(information: Array, pull: Array) -> float:
    """Minus the log of the likelihood's mean under a unit prior."""
    curvature = Positive(information + np.eye(len(pull)))
    return float(curvature.log_determinant - pull @ curvature.solve(pull)) / 2
