"""The whole Wigner-Moyal equation, in weak form, as a linear fit for the potential.

With r(x, y, t) = ∫ W exp(ipy) dp it reads i r_t = −r_xy + [V(x + y/2) − V(x − y/2)] r, with no
series to cut. It is averaged over sine waves in t, x and p, and the averages are weighted by the
covariance that white noise in W gives them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq
from scipy.linalg import cholesky, solve_triangular

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.grids import transform
from hamfit.fitting.prior_averaging import Posterior, average
from hamfit.fitting.stencils import Stencil
from hamfit.particles.dynamics.mixture import Mixture
from hamfit.particles.imaging.cloud import CORE, bounds, jitter
from hamfit.particles.inversion.bands import banded
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.basis import Basis

# Test functions along t, x and p. Their product is the size of a dense matrix to factorise.
_N_TESTS = (10, 24, 12)
# Points along x or p. More do not change averages over so few waves.
_MAX_AXIS = 128


def fit_wigner(t: Array, x: Array, p: Array, values: Array) -> Inversion:
    if np.isnan(values).any() or np.ptp(np.diff(p)) > 0.02 * np.ptp(p) / len(p):
        raise HamfitError("A Wigner function needs evenly spaced momenta, and no missing values.")
    if min(len(x), len(p)) < 16:
        raise HamfitError("The grid is too coarse: give 16 or more positions and momenta.")
    values = values / np.abs(values).max()
    noise = jitter(values)
    strength = np.sqrt((values**2).mean(axis=0))
    clear = strength > max(2 * noise, 1e-6)
    if clear.sum() < 16 or np.ptp(values) < 1e-9:
        raise HamfitError("The data are noise or constant: no Wigner function stands out of them.")
    if np.sqrt((values[:, :, [0, -1]] ** 2).mean(axis=(0, 2))).max() > 2.5 * noise + 3e-3:
        raise HamfitError(
            f"The Wigner function has not died away at p = {p[0]:g} and {p[-1]:g}. The equation "
            "couples all momenta, so widen their range."
        )
    spans = zip((x, p), bounds((x, p), clear), strict=True)
    rows, columns = (_cropped(axis, *span) for axis, span in spans)
    equation = _Equation(t, x[rows], p[columns], values[:, rows][:, :, columns], noise)
    density = np.maximum(values[:, :, columns].sum(axis=2).mean(axis=0), 0) * _inside(x, rows)

    posterior = equation.solve(np.zeros(equation.basis.size))[0]
    posterior, rougher, scatter, unexplained = equation.solve(posterior.mean)
    shift = posterior.mean - rougher
    posterior = replace(posterior, band=posterior.band + np.outer(shift, shift))
    core = density > CORE * density.max()
    found = banded("weak form", equation.basis, equation.energy, posterior, (x,), density, core)
    found = found.checked(
        [wigner_motion], min(scatter / max(5 * noise, 1e-300), unexplained / 3e-3)
    )
    if not found.sound or noise < 1e-4 or scatter > 1.2 * noise:
        return found
    given = equation.basis, equation.energy
    sharper = Mixture(t, x, p, values, noise, *given, posterior.mean).posterior()
    if sharper is None:
        return found
    better = banded("propagator", *given, sharper, (x,), density, core)
    narrower = better.error[core].mean() < found.error[core].mean()
    return replace(better, checks=found.checks) if narrower else found


@rule("wigner_motion", 1)
def wigner_motion(unexplained: float) -> Finding:
    """The motion that no potential explains, over five times the noise or 0.3% of all motion."""
    return Finding(
        unexplained,
        "No fixed potential moves the Wigner function like this.",
        "Check the mass, the units of time and momentum, the order of the axes (t, x, p), and "
        "that frames are close.",
    )


def _cropped(axis: Array, low: float, high: float) -> Array:
    margin = 0.15 * (high - low)
    kept = np.flatnonzero((axis >= low - margin) & (axis <= high + margin))
    return kept[:: -(-len(kept) // _MAX_AXIS)] if len(kept) >= 16 else np.arange(len(axis))


def _inside(axis: Array, kept: Array) -> Array:
    return (axis >= axis[kept[0]]) & (axis <= axis[kept[-1]])


def _sines(n_points: int, orders: Array) -> Array:
    waves = np.sin(np.pi * np.outer(orders, np.arange(1, n_points + 1)) / (n_points + 1))
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


@dataclass(frozen=True)
class _Equation:
    t: Array
    x: Array
    p: Array
    values: Array
    noise: float

    @cached_property
    def separations(self) -> Array:
        return 2 * np.pi * rfftfreq(len(self.p), np.ptp(self.p) / (len(self.p) - 1))

    @cached_property
    def energy(self) -> float:
        weights = (self.values**2).sum(axis=(0, 1))
        weights = np.maximum(weights - weights.min(), 0)
        return float(2 * np.average(self.p**2, weights=weights))

    @cached_property
    def basis(self) -> Basis:
        """It reaches every x ± y/2 that the state connects, which may lie beyond the window."""
        coherence = np.sqrt((np.abs(rfft(self.values)) ** 2).mean(axis=0))
        least = max(2 * self.noise * np.sqrt(len(self.p)), 1e-5 * coherence.max())
        boxes = []
        for level in (max(0.03 * coherence.max(), least), least):
            rows, columns = np.nonzero(coherence >= min(level, coherence.max() / 2))
            ends = self.x[rows] + np.outer([-0.5, 0.5], self.separations[columns])
            boxes.append(np.array([ends.min(), ends.max()]))
        core = boxes[0].mean() + 0.7 * (boxes[0] - boxes[0].mean())
        domain = boxes[1] + 0.05 * np.ptp(boxes[1]) * np.array([-1, 1])
        visible = np.pi * len(self.tests[1]) / np.ptp(self.x)
        return Basis(((core[0], core[1]),), ((domain[0], domain[1]),), 80, visible=visible)

    @cached_property
    def differences(self) -> Array:
        """V(x + y/2) − V(x − y/2) for each function, as (x, y, function)."""
        right, left = (self.x[:, None] + sign * self.separations / 2 for sign in (1, -1))
        values = self.basis.on((right.ravel(),)) - self.basis.on((left.ravel(),))
        return self.energy * values.reshape(*right.shape, -1)

    @cached_property
    def tests(self) -> list[Array]:
        """Smooth in x and p. In time, the waves that the data have most of."""
        every = _sines(len(self.t), np.arange(1, min(len(self.t), 200) + 1))
        power = ((every @ self.values.reshape(len(self.t), -1)) ** 2).sum(axis=1)
        orders = 1 + np.sort(np.argsort(-power)[: _N_TESTS[0]])
        spatial = zip(self.values.shape[1:], _N_TESTS[1:], strict=True)
        return [
            _sines(len(self.t), orders),
            *(_sines(size, np.arange(1, min(n, size - 2) + 1)) for size, n in spatial),
        ]

    def _derivative_tests(self, fewer: int) -> list[Array]:
        pairs = zip(self.tests, (self.t, self.x), strict=False)
        return [
            test @ Stencil.on(axis, min(11, len(axis)) - fewer).derivatives()[0]
            for test, axis in pairs
        ]

    def _target(self, fewer: int) -> Array:
        """W_t + p W_x, averaged."""
        (in_t, in_x, in_p), (by_t, by_x) = self.tests, self._derivative_tests(fewer)
        drift = transform([in_t, by_x, in_p * self.p], self.values)
        return (transform([by_t, in_x, in_p], self.values) + drift).ravel()

    def _design(self, spectra: Array) -> Array:
        """The averaged force term for each function of the basis."""
        in_t, in_x, in_p = self.tests
        rows = [
            transform([in_x, in_p], irfft(spectrum[..., None] * self.differences, len(self.p), 1))
            for spectrum in 1j * transform([in_t], spectra)
        ]
        return np.reshape(rows, (-1, self.basis.size))

    @cached_property
    def designs(self) -> tuple[Array, Array]:
        """From the data, and from the data with their noise filtered out."""
        frames = self.values.reshape(len(self.t), -1)
        left, sizes, right = np.linalg.svd(frames, full_matrices=False)
        kept = sizes >= min(1.2 * self.noise * np.sqrt(frames.shape).sum(), sizes[0])
        spectra = rfft((left[:, kept] * sizes[kept] @ right[kept]).reshape(self.values.shape))
        power = (np.abs(spectra) ** 2).sum(axis=0)
        least = 6 * kept.sum() * len(self.p) * self.noise**2
        clear = np.maximum(1 - least / np.maximum(power, 1e-300), 0)
        return self._design(rfft(self.values)), self._design(spectra * clear)

    def _covariance(self, coefficients: Array) -> Array:
        (in_t, in_x, in_p), (by_t, by_x) = self.tests, self._derivative_tests(0)
        plain = in_x[:, None, :, None] * in_p[:, None, :]
        # The force term is antisymmetric, so it acts on the test functions with its sign turned.
        force = irfft(1j * (self.differences @ coefficients) * rfft(plain), len(self.p))
        moved = by_x[:, None, :, None] * (in_p * self.p)[:, None, :] + force
        plain, moved = (part.reshape(-1, self.values[0].size) for part in (plain, moved))
        total = np.kron(by_t @ in_t.T, plain @ moved.T)
        total += total.T
        total += np.kron(by_t @ by_t.T, plain @ plain.T)
        total += np.kron(in_t @ in_t.T, moved @ moved.T)
        total.flat[:: len(total) + 1] += 1e-4 * np.median(np.diag(total))
        return total

    def solve(self, x: Array) -> tuple[Posterior, Array, float, float]:
        """With weights for the coefficients `x`: the posterior, its mean with lower-order
        derivatives, the noise that the residuals imply, and the share of the motion left over.
        """
        factor = cholesky(self._covariance(x), lower=True, check_finite=False)
        sides = np.c_[*self.designs, self._target(0), self._target(2)]
        sides = solve_triangular(factor, sides, lower=True, check_finite=False)
        (rows, filtered), (target, rougher) = np.hsplit(sides[:, :-2], 2), sides[:, -2:].T
        left = target - rows @ np.linalg.lstsq(rows, target, rcond=1e-9)[0]
        scatter = float(np.sqrt(left @ left / (len(left) - rows.shape[1])))
        sd = max(scatter, 2e-7 * float(np.linalg.norm(target)))
        # Plain least squares would flatten the potential to quieten the noise that it multiplies.
        # So only the combinations of averages in which the filtered data show a force are kept.
        sizes = np.linalg.norm(rows, axis=0) + 1e-300
        tests, strengths, _ = np.linalg.svd(filtered / sizes, full_matrices=False)
        tests = tests[:, np.linalg.norm(tests.T @ rows / sizes, axis=1) < 2 * strengths] / sd
        rows, priors = tests.T @ rows, self.basis.priors(np.empty(0))
        posterior, other = (
            average(priors, 0 * x, -side @ tests @ rows, rows.T @ rows)
            for side in (target, rougher)
        )
        return posterior, other.mean, scatter, float(np.linalg.norm(left) / np.linalg.norm(target))
