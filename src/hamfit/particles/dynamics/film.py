"""A potential from a moving wave packet: fit it, and one frame's ψ, through the propagator."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.integrate import cumulative_trapezoid

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, refine
from hamfit.fitting.grid_noise import GridNoise
from hamfit.particles.dynamics.evolution import Evolution
from hamfit.particles.imaging.cloud import CORE, Cloud, Picture, bounds, filled, survey
from hamfit.particles.inversion.bands import banded
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.basis import Basis
from hamfit.particles.numerics.mesh import Line, Mesh

# Of the mesh, of ψ and of the potential. The mesh has two nodes for each of the others' waves.
_N_NODES, _N_MODES, _N_WAVES = 120, 56, 48
# In a frame and in all. The Jacobian has a row for each, and more gain little.
_MAX_POSITIONS, _MAX_POINTS = 300, 30_000
# The frames grow by this factor a step, so that no phase slips by a turn between steps.
_GROWTH = 1.5


def fit_film(t: Array, x: Array, values: Array, progress: Progress) -> Inversion:
    """`values` holds densities, or if it is complex, wave functions, as frame × position."""
    if len(x) < 24:
        raise HamfitError(f"The grid is too coarse: a film needs 24 positions, not {len(x)}.")
    top = np.nanmax(np.abs(values))
    across = -(-len(x) // _MAX_POSITIONS)
    down = -(-len(t) * len(x[::across]) // _MAX_POINTS)
    packet = _Packet(t[::down], x[::across], values[::down, ::across] / top)
    attempts = []
    for anchor in packet.anchors():
        packet = replace(packet, anchor=anchor)
        fit, smoothly = _grown(packet, progress)
        checks = misfit(fit, packet.problem(slice(None)), packet.noise)
        fault = not all(check.passed for check in checks)
        attempts.append((fault, -fit.log_evidence, packet, fit, checks))
        if not fault and smoothly:
            break
    *_, packet, fit, checks = min(attempts, key=lambda attempt: attempt[:2])
    assert fit.posterior is not None
    evolution, state = packet.evolve(fit.x, t - packet.t[packet.anchor], x)
    psi = evolution.psi(state)
    density = (np.abs(psi) ** 2).mean(axis=0)
    core = density > CORE * density.max()
    found = banded("propagator", packet.basis, packet.energy, fit.posterior, (x,), density, core)
    rebuilt = psi.real if packet.has_phase else np.abs(psi) ** 2 + fit.x[-1]
    noise = np.median(fit.noise.sd[np.isfinite(fit.noise.sd)])
    return replace(
        found,
        rebuilt=top * rebuilt,
        noise=np.full(values.shape, top * noise),
        checks=checks,
        warnings=(f"The fit used one point in {across * down}.",) * (across * down > 1),
    ).checked([packet_in_window], packet.cloud.smooth)


@rule("packet_in_window", 0.03)
def packet_in_window(film: Array) -> Finding:
    """The highest density that a film has at the ends of its window, over its peak."""
    share = film[:, [0, -1]].max() / film.max()
    return Finding(
        share, "The wave packet leaves the window.", "Film a wider one, or fewer frames."
    )


def _grown(packet: "_Packet", progress: Progress) -> tuple[FieldFit, bool]:
    """Phases wind up with time, so the fit starts on a few frames and takes in more by steps.

    Also says whether every step converged. If not, the fit may have slipped by a turn of phase.
    """
    x, reach, n_frames, anchor = packet.start(), 2.0, len(packet.t), packet.anchor
    sizes, smoothly = packet.sizes, True
    while True:
        frames = slice(max(anchor - int(reach), 0), anchor + int(reach) + 1)
        done = len(packet.t[frames]) == n_frames
        progress("Following the wave packet", 0.9 * len(packet.t[frames]) / n_frames)
        problem = packet.problem(frames, walled=True)
        sd = np.maximum(packet.noise[frames], 2e-3)
        fit = FieldFit(
            x,
            problem.predict(x),
            GridNoise(np.where(np.isnan(problem.data), np.inf, sd), (0.0,) * sd.ndim * done),
        )
        priors = packet.basis.priors(sizes, thorough=False)
        fit = refine(problem, priors, fit, rounds=1 + done, max_evaluations=20)
        if done:
            problem = packet.problem(frames)
            fit = replace(fit, prediction=problem.predict(fit.x))
            return refine(problem, packet.basis.priors(sizes), fit, rounds=6), smoothly
        x, reach, smoothly = fit.x, reach * _GROWTH, smoothly and fit.converged


@dataclass(frozen=True)
class _Packet:
    """Parameters: the potential, the real and the imaginary modes of ψ, and a background."""

    t: Array
    x: Array
    values: Array
    anchor: int = 0
    """The frame whose ψ is fitted."""

    @property
    def has_phase(self) -> bool:
        return np.iscomplexobj(self.values)

    @cached_property
    def cloud(self) -> Cloud:
        density = np.abs(self.values) ** 2 if self.has_phase else self.values
        return survey(Picture((self.t, self.x), density, precision=1e-5))

    @cached_property
    def noise(self) -> Array:
        if not self.has_phase:
            return self.cloud.noise
        sd = np.sqrt(np.nanmean(np.abs(np.diff(self.values, 6)) ** 2) / 924 / 2)
        return np.full((*self.values.shape, 2), max(sd, 1e-5))

    @cached_property
    def mesh(self) -> Mesh:
        low, high = self.cloud.support[1]
        return Mesh((Line(low - 0.15 * (high - low), high + 0.15 * (high - low), _N_NODES),))

    @cached_property
    def basis(self) -> Basis:
        mean, line = self.cloud.smooth.mean(axis=0), self.mesh.lines[0]
        return Basis(
            bounds((self.x,), mean > CORE * mean.max()), ((line.low, line.high),), _N_WAVES
        )

    @cached_property
    def _frames(self) -> Array:
        """A rough ψ for every frame. With no phase given, the continuity equation supplies it."""
        if self.has_phase:
            return filled(self.values)
        density = np.maximum(self.cloud.smooth, 0)
        below = cumulative_trapezoid(density, self.x, initial=0)
        totals = below[:, -1:].mean()
        current = -np.gradient(below / np.maximum(below[:, -1:], 1e-300), self.t, axis=0) * totals
        velocity = current * density / (density**2 + (0.02 * density.max()) ** 2)
        return np.sqrt(density) * np.exp(1j * cumulative_trapezoid(velocity, self.x, initial=0))

    @cached_property
    def energy(self) -> float:
        slopes = np.abs(np.gradient(self._frames, self.x, axis=1)) ** 2
        inside = self.cloud.smooth > 0.02 * self.cloud.smooth.max()
        return float(slopes[inside].sum() / self.cloud.smooth[inside].sum())

    @cached_property
    def _columns(self) -> Array:
        return self.energy * self.basis.on(self.mesh.axes)

    @cached_property
    def _nearest_in_cloud(self) -> Array:
        density = np.interp(self.mesh.axes[0], self.x, self.cloud.smooth.mean(axis=0))
        inside = np.flatnonzero(density > 0.1 * density.max())
        return np.clip(np.arange(len(density)), inside[0], inside[-1])

    @cached_property
    def _modes(self) -> Array:
        """Waves under the outline of the anchor frame, scaled to unit priors.

        Without the outline, ψ would grow ripples in empty space to fit the noise there.
        """
        energies, states = np.linalg.eigh(self.mesh.kinetic)
        nodes, density = self.mesh.axes[0], np.maximum(self.cloud.smooth[self.anchor], 0)
        outline = (
            np.exp(-(((nodes[:, None] - self.x) * 20 / np.ptp(nodes)) ** 2) / 2) @ density**0.5
        )
        sizes = np.sqrt(np.trapezoid(density, self.x)) / (1 + (energies / (4 * self.energy)) ** 2)
        return ((outline / outline.max() + 0.003)[:, None] * states * sizes / 2)[:, :_N_MODES]

    def anchors(self) -> list[int]:
        """Frames to start from: those with the fewest fringes, whose phase is easiest to guess."""
        fringes = (np.gradient(np.abs(self._frames), self.x, axis=1) ** 2).sum(axis=1)
        found: list[int] = []
        for frame in 1 + np.argsort(fringes[1:-1]):
            if all(abs(frame - other) > len(self.t) / 6 for other in found):
                found.append(int(frame))
        return found[:3]

    def start(self) -> Array:
        psi = np.interp(self.mesh.axes[0], self.x, self._frames[self.anchor], 0, 0)
        damping = 1e-5 * np.trapezoid(np.abs(psi) ** 2, self.mesh.axes[0]) * np.eye(_N_MODES)
        pull = self._modes.T @ (psi * np.sqrt(self.mesh.volumes))
        modes = np.linalg.solve(self._modes.T @ self._modes + damping, pull)
        return np.r_[np.zeros(self.basis.size), modes.real, modes.imag, 0]

    @property
    def sizes(self) -> Array:
        return np.r_[np.ones(2 * _N_MODES), 1e-9 if self.has_phase else self.cloud.background_sd]

    def evolve(
        self, x: Array, times: Array, points: Array, *, walled: bool = False
    ) -> tuple[Evolution, Array]:
        """Also the anchor frame's modes. With `walled`, V may not fall beyond the cloud."""
        n, columns = self.basis.size, self._columns
        if walled:
            edges = columns[self._nearest_in_cloud]
            columns = np.where((columns @ x[:n] < edges @ x[:n])[:, None], edges, columns)
        (sampler,) = self.mesh.sampler((points,))
        evolution = Evolution.of(self.mesh.kinetic, columns, x[:n], times, self._modes, sampler)
        return evolution, x[n : n + _N_MODES] + 1j * x[n + _N_MODES : -1]

    def problem(self, frames: slice, *, walled: bool = False) -> Problem:
        times = self.t[frames] - self.t[self.anchor]

        def predict(x: Array) -> Prediction:
            evolution, state = self.evolve(x, times, self.x, walled=walled)
            psi = evolution.psi(state)

            def derive() -> Array:
                change = evolution.change(state)
                if self.has_phase:
                    rows = np.stack([change.real, change.imag], axis=2)
                else:
                    rows = 2 * (
                        psi.real[..., None] * change.real + psi.imag[..., None] * change.imag
                    )
                return np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1)

            signal = self._seen(psi) if self.has_phase else np.abs(psi) ** 2
            return Prediction(signal + x[-1], signal, derive)

        data = self._seen(self.values[frames]) if self.has_phase else self.values[frames]
        return Problem(predict, data, max(0.02 * self.noise.max(), 1e-5))

    @staticmethod
    def _seen(psi: Array) -> Array:
        return np.stack([psi.real, psi.imag], axis=-1)
