"""A Kondo resonance alone, as a free spin 1/2 shows it: no Hamiltonian, only a width."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule, run_checks, verdict
from hamfit.core.parameters import Estimate
from hamfit.core.spectra import Spectra
from hamfit.fitting.least_squares import least_squares
from hamfit.fitting.mixed_model import Design, Linearised, VarianceModel, learn_variances
from hamfit.fitting.noise import matern
from hamfit.spins.fit.symmetrisation import MAX_POINTS, Symmetrised, symmetrise, without_spikes
from hamfit.spins.model.chain import Chain
from hamfit.spins.result import SpinFit
from hamfit.spins.stm.effects.backgrounds import FROTA_HALF_WIDTH
from hamfit.spins.stm.effects.broadening import lock_in
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.steps import fermi_edge

_CELLS = 4096
# The noise, and departures over these many half-widths, are implausible beyond these heights.
_LENGTHS, _CEILINGS = (0.5, 3.0), np.array([0.3, 0.05, 0.05])


@dataclass(frozen=True)
class _Resonance:
    width: Estimate
    reach: float
    misfit: float
    """Beyond the noise, as a fraction of the resonance's height."""


@rule("resonance", 0.35)
def resonance(found: _Resonance) -> Finding:
    """The error of a Kondo resonance's width, as a fraction of it or of a range that is less."""
    return Finding(
        max(found.width.error / found.width.value, 0.5 * found.width.value / found.reach),
        "The data do not fix the answer: they show no resonance whose width can be measured.",
        "Check the bias range. If the spectra were taken in a field, state it.",
    )


@rule("resonance_misfit", 0.04)
def resonance_misfit(found: _Resonance) -> Finding:
    """How far a Kondo resonance misses the spectrum beyond the noise, over its height."""
    return Finding(
        found.misfit,
        f"The model does not describe the data: one resonance misses them by {found.misfit:.1%}.",
        "If the spectra were taken in a field, state it. Check `model`.",
    )


RULES = (resonance_misfit, resonance)


def fit_resonance(model: Chain, data: Spectra) -> SpinFit:
    """Frota's shape with a Fano phase, Re[e^(iφ) (1 − i(eV − E₀)/Γ)^(−1/2)], on a straight line."""
    warnings = symmetrise(data).warnings  # It refuses a spectrum that is flat or too short.
    values = without_spikes(data.didv)
    whole = Symmetrised(
        data.bias,
        (values - np.nanmean(values)) / np.nanstd(values) / 4,
        np.ones(len(data.bias)),
        0.0,
        (),
    )
    reach = float(np.abs(data.bias).max())
    points = whole.binned(2 * MAX_POINTS, reach / 3)
    bias, seen = points.bias[points.observed[0]], points.values[0, points.observed[0]]
    # One polarity cannot tell a phase or a centre from a width.
    is_two_sided = min(-bias[0], bias[-1]) > 0.1 * reach
    conditions = Conditions(1.0, 1.0, 0.0, data.temperature or 0.0, data.modulation or 0.0)

    def basis(x: Array, at: Array = bias) -> Array:
        shape = _frota(
            at, reach * np.exp(x[0]), reach * np.exp(x[0]) * x[1] * is_two_sided, conditions
        )
        odd = [shape.imag, at / reach] if is_two_sided else []
        return np.column_stack([shape.real, np.ones(len(at)), *odd])

    def heights(x: Array) -> Array:
        return np.linalg.lstsq(basis(x), seen)[0]

    def residuals(x: Array) -> Array:
        return np.append((seen - basis(x) @ heights(x)) / 0.003, x / 3)

    starts = [np.array([x, 0]) for x in np.arange(-6.0, 0)]
    x = least_squares(residuals, min(starts, key=lambda x: np.sum(residuals(x) ** 2)))[1]
    best, width = heights(x), FROTA_HALF_WIDTH * reach * np.exp(x[0])
    slopes = [(basis(x + unit) - basis(x)) @ best / 1e-5 for unit in 1e-5 * np.eye(2)]
    design = Design(np.vstack([*slopes, basis(x).T])[None], 2)
    kernels = np.array([np.eye(len(bias)), *(matern(bias, n * width) for n in _LENGTHS)])
    variances = VarianceModel(
        kernels, 1e-8, np.ones((1, len(bias)), bool), np.zeros((design.size, 0)), _CEILINGS**2
    )
    residual = seen - basis(x) @ best
    fit = Linearised(design, residual[None], np.zeros(design.size), np.full(design.size, 9.0))
    logs, evidence = learn_variances(fit, variances, np.append(np.log(_CEILINGS**2) - 6, 0), 0.1)
    # The free fit of the departures moves the width too, and which is right is unknown.
    error = np.hypot(evidence.posterior[0, 0] ** 0.5, evidence.deviation[0])
    height, estimate = np.ptp(basis(x) @ best), Estimate(width, width * error, "meV")
    misfit = np.sqrt(max(np.mean(residual**2) - np.exp(logs[0]), 0)) / height
    checks = run_checks(RULES, _Resonance(estimate, reach, misfit))
    rebuilt = 4 * np.nanstd(values) * (basis(x, data.bias) @ best) + np.nanmean(values)
    return SpinFit(
        **verdict(checks, f"The spectrum is a Kondo resonance of half-width {estimate}."),
        source=data.source,
        warnings=data.warnings + warnings,
        parameters={"kondo_width": estimate, "gap": Estimate(np.nan, np.nan, "meV")},
        model=model,
        labels=("kondo_width",),
        covariance=np.array([[estimate.error**2]]),
        data=data,
        rebuilt=rebuilt[None],
        map_error=float(np.mean(np.abs(residual)) / height),
    )


def _frota(bias: Array, gamma: float, centre: float, conditions: Conditions) -> Array:
    """Complex, as the tip's Fermi edge and the lock-in blur it."""
    edges = np.linspace(-2, 2, _CELLS + 1) * np.abs(bias).max()
    step = edges[1] - edges[0]
    # Means over cells, since the resonance may be narrower than one.
    means = np.diff(2j * gamma * np.sqrt(1 - 1j * (edges - centre) / gamma)) / step
    times = 2 * np.pi * np.abs(np.fft.fftfreq(_CELLS, step)) + 1e-12
    blur = fermi_edge(times, conditions.temperature) * lock_in(times, conditions)
    return np.interp(bias, edges[1:] - step / 2, np.fft.ifft(np.fft.fft(means) * blur))
