"""Sharpen a potential from a noisy Wigner function, where that is a mixture of few pure states.

The weak form must allow for any state. Here the data become density matrices in the levels of its
potential, and the potential is fitted again with a few states that move through the propagator.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, refine
from hamfit.fitting.grid_noise import GridNoise
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.dynamics.evolution import Evolution
from hamfit.particles.numerics.basis import Basis
from hamfit.particles.numerics.mesh import Line, Mesh

# Three nodes of the mesh resolve each mode. Each further state doubles the work.
_N_NODES, _N_MODES, _MAX_RANK = 130, 44, 2
# Beyond these the weak form is precise already, and this step would take most of the time.
_MAX_POINTS, _MAX_FRAMES = 2**21, 256
_MIN_MODES = 16


@dataclass(frozen=True)
class Mixture:
    t: Array
    x: Array
    p: Array
    values: Array
    noise: float
    basis: Basis
    energy: float
    start: Array
    """The coefficients that the weak form found."""

    def posterior(self) -> Posterior | None:
        """None unless a few states that stay within the window leave nothing but noise."""
        if self.values.size > _MAX_POINTS or len(self.t) > _MAX_FRAMES:
            return None
        if len(self._levels[0]) < _MIN_MODES:
            return None
        states = self._first_states
        if not 1 <= len(states) <= _MAX_RANK or not self._is_held(states):
            return None
        x = np.r_[self.start, np.c_[states.real, states.imag].ravel()]
        problem, sizes = self._problem(self._moved(x)[2]), np.ones(2 * states.size)
        fit = FieldFit(x, problem.predict(x), GridNoise(np.full(problem.data.shape, self._sd)))
        fit = refine(problem, self.basis.priors(sizes), fit, rounds=3)
        psi = self._moved(fit.x)[2]
        left = self._matrices - psi @ psi.conj().mT
        # Whatever the states leave out stands out along its own direction.
        sizes = np.linalg.svd(left.reshape(len(left), -1), compute_uv=False)
        edge = self._sd * (np.sqrt(len(left)) + len(left[0]))
        return fit.posterior if fit.converged and sizes[0] < 1.1 * edge else None

    @cached_property
    def _mesh(self) -> Mesh:
        ((low, high),) = self.basis.domain
        return Mesh((Line(low - 0.2 * (high - low), high + 0.2 * (high - low), _N_NODES),))

    @cached_property
    def _columns(self) -> Array:
        return self.energy * self.basis.on(self._mesh.axes)

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """Energies above the floor and states, as far up as the data's grid resolves them."""
        (nodes,), potential = self._mesh.axes, self._columns @ self.start
        # Beyond the cloud the first potential is a guess, and may hold false wells.
        low, high = np.searchsorted(nodes, self.basis.cloud[0])
        potential[high:] = np.maximum.accumulate(potential[high:])
        potential[:low] = np.maximum.accumulate(potential[:low][::-1])[::-1]
        energies, states = np.linalg.eigh(self._mesh.kinetic + np.diag(potential - potential.min()))
        n = min(_N_MODES, np.searchsorted(energies, (2 / np.diff(self.x).max()) ** 2 / 2))
        return energies[:n], states[:, :n]

    @cached_property
    def _sd(self) -> float:
        return self.noise * np.sqrt(2 * np.pi * np.diff(self.x).max() * (self.p[1] - self.p[0]))

    @cached_property
    def _matrices(self) -> Array:
        """⟨a|ρ|b⟩ for each frame, from r(x, y) = ψ(x + y/2) ψ*(x − y/2) = ∫ W exp(ipy) dp."""
        (energies, modes), line, dp = self._levels, self._mesh.lines[0], self.p[1] - self.p[0]
        dy = 1.8 * np.pi / (np.abs(self.p).max() + np.sqrt(2 * energies[-1]))
        half = np.zeros((len(self.t), len(energies), len(energies)), complex)
        for y in np.arange(0, min(np.pi / dp, line.high - line.low), dy):
            right, left = (self._mesh.sampler((self.x + s * y / 2,))[0] @ modes for s in (1, -1))
            pairs = (right[:, :, None] * left[:, None]).reshape(len(self.x), -1)
            waves = np.exp(1j * self.p * y) * dp * dy / (1 + (y == 0))
            for unit, wave in ((1, waves.real), (1j, waves.imag)):
                half += unit * (self.values @ wave * np.gradient(self.x) @ pairs).reshape(
                    half.shape
                )
        return half + half.conj().mT

    @cached_property
    def _times(self) -> Array:
        return self.t - self.t.mean()

    @cached_property
    def _first_states(self) -> Array:
        """As state × mode, each scaled by the root of its weight."""
        back = np.exp(1j * np.outer(self._times, self._levels[0]))
        mean = (back[:, :, None] * self._matrices * back[:, None].conj()).mean(axis=0)
        weights, states = np.linalg.eigh(mean)
        kept = weights > 3 * self._sd * np.sqrt(len(mean) / len(self.t))
        return (states[:, kept] * np.sqrt(weights[kept])).T

    def _is_held(self, states: Array) -> bool:
        """Whether the modes and the window both reach beyond the states."""
        shares = (np.abs(states) ** 2).sum(axis=0)
        ends = (self.values[:, [0, -1]].mean(axis=0) ** 2).mean() * len(self.t)
        return shares[-6:].sum() < 1e-3 * shares.sum() and ends < 1.5 * self.noise**2

    def _moved(self, x: Array) -> tuple[Evolution, Array, Array]:
        """The evolution, each state's coefficients, and the states as time × mode × state."""
        modes, n = self._levels[1], self.basis.size
        evolution = Evolution.of(
            self._mesh.kinetic, self._columns, x[:n], self._times, modes, modes.T
        )
        real, imaginary = x[n:].reshape(-1, 2, modes.shape[1]).swapaxes(0, 1)
        states = real + 1j * imaginary
        return evolution, states, np.stack([evolution.psi(each) for each in states], axis=-1)

    def _problem(self, first: Array) -> Problem:
        """A small change of the states moves only the part of ρ that touches their span."""
        span, n = np.linalg.qr(first)[0], self.basis.size
        # What joins the span to the rest stands twice in a Hermitian matrix.
        weights = np.sqrt(2) * np.eye(span.shape[1]) - (np.sqrt(2) - 1) * span @ span.conj().mT

        def seen(products: Array) -> Array:
            """From ρ @ span, as time × mode × anything."""
            weighed = (weights @ products.reshape(*span.shape[:2], -1)).reshape(products.shape)
            return np.concatenate([weighed.real, weighed.imag], axis=1)

        def predict(x: Array) -> Prediction:
            evolution, states, psi = self._moved(x)
            shadows = psi.conj().mT @ span

            def derive() -> Array:
                rows = np.zeros((*span.shape, len(x)), complex)
                own = np.arange(n, len(x)).reshape(len(states), -1)
                for i, state in enumerate(states):
                    change = evolution.change(state)
                    part = change[:, :, None] * shadows[:, None, i, :, None]
                    part += psi[:, :, i, None, None] * (span.mT @ change.conj())[:, None]
                    rows[..., :n] += part[..., :n]
                    rows[..., own[i]] = part[..., n:]
                return seen(rows)

            values = seen(psi @ shadows)
            return Prediction(values, values, derive)

        data = seen(self._matrices @ span)
        return Problem(predict, data, self._sd, np.full(data.shape, self._sd))
