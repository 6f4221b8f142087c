"""A trap from the positions that one particle visits in thermal equilibrium.

The histogram is exp(−V/kT), whatever the mass. But successive positions are alike, so each shape
of the histogram is known only as well as the trace has had time to forget it.
"""

from dataclasses import replace

import numpy as np
from scipy import constants as si
from scipy import ndimage, sparse
from scipy.linalg import solve_triangular
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.density import Density
from hamfit.core.grids import cell_edges
from hamfit.core.parameters import Estimate
from hamfit.core.progress import Progress
from hamfit.core.waves import Measurement
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, refine
from hamfit.fitting.grid_noise import GridNoise
from hamfit.fitting.prior_averaging import average
from hamfit.particles.imaging.cloud import CORE, bounds
from hamfit.particles.inversion.bands import banded
from hamfit.particles.inversion.densities import invert_density
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.stated import with_stated_errors
from hamfit.particles.inversion.verdict import Frame, conclude
from hamfit.particles.model import Particle
from hamfit.particles.numerics.basis import Basis
from hamfit.particles.regimes.thermal import Boltzmann
from hamfit.particles.result import PotentialFit
from hamfit.particles.units import SIZES, Units

# The trace is cut into blocks, and these many make a batch. Long batches catch slow drifts, and
# short ones are many, so the larger of the two errors is taken.
_N_BLOCKS, _BATCHES = 240, (8, 24)
# Independent samples give a correlation time of 1, and by chance seldom over this.
_INDEPENDENT = 2.5
# Along one axis, by dimension.
_N_WAVES = (40, 12, 6)
# Counts spread over the window, so that a shape which lies where there are none has an error.
_PSEUDO_COUNTS = 5
# In kelvin. A colder cloud may be a quantum gas, which only its mass can tell.
_WARM = 1e-3
# A trace that never went somewhere might still do so about this often: the rule of three.
_EXCURSIONS = 3
# The correlation time is itself uncertain, and comes out short just where the variance comes out
# small. A relative error e grows by this many e², which keeps 90% within two errors at 15 samples.
_SHORTNESS = 10
_PN_PER_NM = si.nano / si.pico
_EXPOSURE = "Each position is an instant. A long exposure or a filter reads as a stiffer trap."


@rule("trace_length", 0.05)
def trace_length(share: float) -> Finding:
    """The correlation time of a trace's slowest feature, as a share of its length."""
    return Finding(
        share,
        f"The trace holds only about {1 / share:.0f} independent samples, or it drifts.",
        "Record for longer, or take the drift off first.",
    )


def needs_no_mass(data: Measurement, units: Units) -> bool:
    warm = units.thermal_energy > _WARM * si.k
    return isinstance(data, Density) and (warm or data.samples is not None)


def is_trace(data: Density) -> bool:
    """Whether these are positions that remember the ones before."""
    return data.samples is not None and _slowest(data.samples) > _INDEPENDENT


def fit_trace(
    model: Particle,
    data: Density,
    frame: Frame,
    blur: Array,
    background: float | None,
    stretch: float,
    progress: Progress,
) -> PotentialFit:
    """A histogram that comes without its samples is fitted as any density is."""
    assert model.regime is not None
    regime, units = model.regime, model.units
    law, *others = (each.law(units, len(blur)) for each in (regime, *regime.varied(units)))
    assert isinstance(law, Boltzmann)
    if data.samples is None or data.radial or background:
        found = allowing_for_correlation(
            invert_density(data, law, blur, background, progress), data
        )
    else:
        found = _inverted(data, law.thermal_energy, blur)
    found = with_stated_errors(found, data, regime, units, stretch)
    result = conclude(found, frame, model, data, "a particle in thermal equilibrium")
    parameters = dict(result.parameters)
    frequency = parameters.pop("trap_frequency", None) if model.massless else None
    if found.method == "trace" and units.length:
        stated = [vars(other)["thermal_energy"] / law.thermal_energy - 1 for other in others]
        doubt = float(np.linalg.norm([*stated, 2 * stretch]))
        parameters["stiffness"] = _stiffness(data, units, law.thermal_energy, blur, doubt)
    elif frequency:
        value = units.mass * (2 * np.pi * frequency.value) ** 2 * _PN_PER_NM
        error = 2 * value * frequency.error / frequency.value
        parameters["stiffness"] = Estimate(value, error, "pN/nm")
    unordered = "The positions in the histogram are independent. If not, give the trace itself."
    assumed = _EXPOSURE, *[unordered] * (data.samples is None)
    return replace(result, parameters=parameters, assumptions=assumed)


def allowing_for_correlation(found: Inversion, data: Density) -> Inversion:
    """For a fit that took the samples as independent."""
    if data.samples is None or not is_trace(data):
        return found
    time, project = _slowest(data.samples), found.project
    return replace(
        found.warned(f"Only one position in {time:.0f} is independent. The band allows for it."),
        error=found.error * np.sqrt(time),
        project=project and (lambda weights: time * project(weights)),
    ).checked([trace_length], time / len(data.samples))


def _inverted(data: Density, thermal_energy: float, blur: Array) -> Inversion:
    """Fit the mean of each slow mode of the trace, with an error from that mode's own memory."""
    counts, axes = data.values, data.axes
    smooth = ndimage.gaussian_filter(counts, [len(axis) / 50 for axis in axes])
    window = tuple((axis[0], axis[-1]) for axis in axes)
    basis = Basis(bounds(axes, smooth > CORE * smooth.max()), window, _N_WAVES[len(axes) - 1])
    columns, visits = basis.on(axes).reshape(counts.size, -1), _visits(data)[0]
    modes = _slow_modes(columns, visits)
    blocks = np.arange(len(visits)) * _N_BLOCKS // len(visits)
    sums = sparse.csr_array((np.ones(len(visits)), (blocks, visits)), (_N_BLOCKS, counts.size))
    batches = _batch_covariances(sums @ modes, np.bincount(blocks, None, _N_BLOCKS))
    times = np.max([np.diag(batch) for batch in batches], axis=0).clip(1)
    # The batches show which modes err together, but are too few to show every way of erring.
    covariance = (batches[0] + np.diag(times)) / len(visits)
    covariance += _EXCURSIONS * modes.T @ modes / len(modes) * (times.max() / len(visits)) ** 2
    factor = np.linalg.cholesky(covariance)
    modes = solve_triangular(factor, modes.T, lower=True).T
    widths = [width / (axis[1] - axis[0]) for width, axis in zip(blur, axes, strict=True)]
    seen = ndimage.gaussian_filter(modes.reshape(*counts.shape, -1), [*widths, 0])
    seen = seen.reshape(modes.shape)

    def predict(x: Array) -> Prediction:
        shares = softmax(-columns @ x)
        means = shares @ seen
        return Prediction(means, means, lambda: -(seen - means).T * shares @ columns)

    sd = np.ones(len(times))
    problem = Problem(predict, counts.ravel() @ modes / counts.sum(), sd, sd)
    rows = columns * np.sqrt(smooth.reshape(-1, 1) / times.max())
    target = np.sqrt(smooth.ravel() / times.max()) * np.log(smooth.max() / (smooth.ravel() + 0.1))
    rough, priors = (basis.priors(np.empty(0), thorough=each) for each in (False, True))
    x = average(rough, np.zeros(basis.size), -target @ rows, rows.T @ rows).mean
    fit = refine(problem, rough, FieldFit(x, predict(x), GridNoise(sd)), rounds=2)
    posterior = refine(problem, priors, fit, rounds=3).posterior
    assert posterior is not None
    density = softmax(-columns @ posterior.mean).reshape(counts.shape)
    core = density > CORE * density.max()
    rebuilt = counts.sum() * ndimage.gaussian_filter(density, widths)
    return replace(
        banded("trace", basis, thermal_energy, posterior, axes, density, core),
        rebuilt=rebuilt,
        noise=np.sqrt(np.maximum(rebuilt, 1) * np.median(times)),
    ).checked([trace_length], times.max() / len(visits))


def _stiffness(
    data: Density, units: Units, thermal_energy: float, blur: Array, doubt: float
) -> Estimate:
    """kT over the variance, along the principal axis that is nearest to each coordinate."""
    points = _visits(data)[1]
    points = points - points.mean(axis=0)
    variances, directions = np.linalg.eigh(points.T @ points / len(points) - np.diag(blur**2))
    order = np.argsort(np.argmax(np.abs(directions), axis=0), kind="stable")
    variances, points = variances[order], points @ directions[:, order]
    # The mean has taken up a little of the variance.
    variances = np.where(variances > 0, variances + _variance_of_mean(points), np.nan)
    unit = si.hbar**2 / units.mass / SIZES["length"][units.length or "m"] ** 4 * _PN_PER_NM
    value = unit * thermal_energy / variances
    share = np.sqrt(_variance_of_mean(points**2)) / variances
    error = value * np.hypot(share * (1 + _SHORTNESS * share**2), doubt)
    return Estimate(value.squeeze()[()], error.squeeze()[()], "pN/nm")


def _visits(data: Density) -> tuple[Array, Array]:
    """The flat index of each sample's bin, and the sample, for those that lie in a bin."""
    assert data.samples is not None
    edges = [cell_edges(axis) for axis in data.axes]
    pairs = list(zip(edges, data.samples.T, strict=True))
    inside = np.all([np.abs(x - e.mean()) <= (1 + 1e-9) * np.ptp(e) / 2 for e, x in pairs], axis=0)
    bins = [np.searchsorted(e[1:-1], x[inside], "right") for e, x in pairs]
    return np.ravel_multi_index(bins, data.values.shape), data.samples[inside]


def _slow_modes(columns: Array, visits: Array) -> Array:
    """Combinations of unit variance that are uncorrelated, both at once and a step apart."""
    n = len(columns)
    shares = np.bincount(visits, minlength=n) + _PSEUDO_COUNTS / n
    shares /= shares.sum()
    centred = columns - shares @ columns
    variances, directions = np.linalg.eigh(centred.T * shares @ centred)
    kept = variances > 1e-9 * variances[-1]
    white = centred @ directions[:, kept] / np.sqrt(variances[kept])
    steps = sparse.csr_array((np.ones(len(visits) - 1), (visits[:-1], visits[1:])), (n, n))
    return white @ np.linalg.eigh(white.T @ ((steps + steps.T) @ white))[1]


def _batch_covariances(sums: Array, sizes: Array) -> list[Array]:
    """n times the covariance of the mean of n samples, by each length of overlapping batch."""
    sums = sums - np.outer(sizes, sums.sum(axis=0) / sizes.sum())
    running = np.cumsum(np.r_[0 * sums[:1], sums], axis=0)
    estimates = []
    for size in _BATCHES:
        share, totals = size / _N_BLOCKS, running[size:] - running[:-size]
        estimates.append(totals.T @ totals / (len(totals) * sizes.sum() * share * (1 - share)))
    return estimates


def _variance_of_mean(series: Array) -> Array:
    blocks = np.array_split(series, _N_BLOCKS)
    sums, sizes = np.array([b.sum(axis=0) for b in blocks]), np.array([len(b) for b in blocks])
    variances = [np.diag(batch) for batch in _batch_covariances(sums, sizes)]
    variance = np.max([*variances, series.var(axis=0)], axis=0) / len(series)
    # A batch misses the correlation across its two ends.
    return variance * (1 + variance / series.var(axis=0) * _N_BLOCKS / _BATCHES[-1])


def _slowest(samples: Array) -> float:
    """The correlation time, in samples, of the coordinate that has the longest."""
    ranks = np.argsort(np.argsort(samples, axis=0), axis=0) * 1.0
    return float((len(ranks) * _variance_of_mean(ranks) / ranks.var(axis=0)).max())
