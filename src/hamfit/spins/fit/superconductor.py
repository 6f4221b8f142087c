"""A superconducting gap, found from the zero-bias feature alone and undone for the search.

A gap keeps the number of states: what it takes from zero bias lies in its coherence peaks. Its
rival is a low spin excitation or a dip, with no more than a step's usual overshoot.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.least_squares import least_squares
from hamfit.spins.fit.gap_edges import MAX_GAP, Edge, edges
from hamfit.spins.stm.effect import Stated, Values
from hamfit.spins.stm.effects.broadening import Modulation, Temperature, duration, lock_in
from hamfit.spins.stm.effects.gap import ElasticChannel, electrodes, gap_times
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.steps import fermi_edge, phases

# The sum of the gaps starts at this share of the edge. A step starts with this energy, Lorentzian
# and Gaussian, in the same unit.
_AT_EDGE, _FIRST_STEP = 0.8, np.array([0.7, 0.1, 0.1])
# So do the gaps' sum, each blur and the modulation. The sharper a peak, the nearer its gap.
_STARTS = np.array([(_AT_EDGE, 0.035, 0.12), (0.94, 0.012, 0.04), (0.98, 0.004, 0.015)])
_FIRST_TEMPERATURE = 1.5  # In K.
# A small gap under a wide modulation starts so. Its edge lies no further out than this, in mV.
_SWUNG, _WIDEST_SWING = np.array([0.45, 0.035, 0.6]), 2.0
# The priors' spreads for the logarithm of an energy, and of a width.
_ENERGY_SPREAD, _WIDTH_SPREAD = 0.5, 1.5
# The larger of two gaps starts within these shares of their sum. Equal ones could not part.
_LARGER = (0.55, 0.9)
# A step's usual overshoot, and the energy over which it decays, in edges.
_OVERSHOOT, _DECAY = 0.1, 10.0
# A gap acts on all of the conductance but for stray signal, which is likely to be the first share
# and at most the second.
_STRAY, _MOST_STRAY = 0.1, 0.4
# The log odds against a lock-in whose zero is lost, which leaves any stray signal.
_LOST_ZERO = 5.0
# The tails of later steps add a parabola of about this share, and no shape is truer than this one.
_FOOT, _LEAST_NOISE = 0.05, 0.003
# Of the log evidence for a gap: the least at which both readings are fitted, and what settles it.
_POSSIBLE, _DECISIVE = -6.0, 10.0
# The log evidence that a second gap must bring, and the factor by which it can lower the cost.
_SECOND, _BY_SECOND = 1.0, 2.5
# Only a clear gap counts where the range is less than this many edges, where the field, in T, is
# one that few superconductors survive, or where it is smaller, in meV, than any that is used warm.
_ROOM, _STRONG_FIELD, _LEAST_GAP = 5.0, 1.0, 0.35
# A larger gap in one electrode, in meV, is likelier a step beyond a faint gap.
_MOST_IN_ONE = 3.0
# A peak this many times the conductance beyond it is worth every start.
_TALL_PEAK = 1.4
# Two gaps explain a bump inside them if they fit with it within this factor as well as without.
_AS_WELL = 1.5
# Blur of unknown shape can move the edge by this share of its width, and so can coarse points.
_BY_BLUR = 0.1
# Gaps that only the steps' shape can show, in meV. One or two of any usual size lie within reach.
_UNSEEN, _UNSEEN_SPREAD = np.array([1.0, 0.4]), np.array([0.5, 0.6])
# In undoing a gap: the penalty on a step, and on one within this share of the gap from zero, which
# could trade against the elastic channel.
_RIDGE, _LOW_RIDGE, _LOW = 0.5, 20.0, 0.3


@dataclass(frozen=True, eq=False)
class FoundGap:
    values: Values
    in_gap: Array
    """The points that states inside the gap occupy."""
    evidence: float = 0.0
    is_whole: bool = True
    """Whether it acts on all of the conductance."""
    is_stated: bool = False
    misfit: float = 1.0
    """The mean square, over the noise's."""

    @property
    def is_doubtful(self) -> bool:
        is_clear = self.evidence > _DECISIVE * max(self.misfit, 1)
        return not (self.is_stated or (is_clear and self.is_whole and self.has_usual_size))

    @property
    def has_usual_size(self) -> bool:
        gaps = self.values["gap"]
        return _LEAST_GAP < gaps.sum() < MAX_GAP and gaps.max() < _MOST_IN_ONE


def find_gap(
    bias: Array, conductance: Array, conditions: Conditions, stated: Stated, tesla: float
) -> FoundGap | None:
    """`conductance` is the sites' mean, with its true zero."""
    known = (stated.tip_gap or 0) + (stated.sample_gap or 0)
    if "gap" in stated.without or (not known and None not in (stated.tip_gap, stated.sample_gap)):
        return None
    found = []
    for edge in (x for x in edges(bias, conductance) if x.at > _AT_EDGE * known):
        is_likely = bias[-1] > _ROOM * edge.at and tesla < _STRONG_FIELD
        if edge.keeps_states or (is_likely and not edge.has_floor):
            gap = _as_gap(edge, conditions, stated)
            is_likely &= gap.has_usual_size and not gap.in_gap.any()
            least = (_POSSIBLE if gap.is_whole else 0) if is_likely else _DECISIVE
            found += [gap] if gap.evidence > least else []
    if known and not found:
        return _as_gap(Edge(bias, conductance, known / _AT_EDGE), conditions, stated)
    # A state in the gap and a step beyond it look like edges too, but fit less well.
    if clear := [x for x in found[::-1] if not x.is_doubtful]:
        return min(clear, key=lambda x: max(x.misfit, 1))
    return max(found, key=lambda x: x.evidence, default=None)


def any_gap(temperature: float, modulation: float) -> Values:
    """For one that only the steps' shape can show."""
    conditions = Conditions(1.0, 1.0, 0.0, temperature, modulation)
    _, blur, swing = _UNSEEN.sum() * _STARTS[0]
    values = _first_values(_UNSEEN, blur, swing, conditions)
    return values | {"gap_spread": _UNSEEN_SPREAD, "gap_doubt": np.zeros(1)}


def _first_values(gaps: Array, blur: float, modulation: float, conditions: Conditions) -> Values:
    """Unstated conditions are fitted, since coherence peaks are sharp enough to show them."""
    values = {"gap": gaps, "dynes": np.log([blur]), "gap_blur": np.log([blur, blur])}
    if not conditions.modulation:
        values["gap_modulation"] = np.log([modulation])
    if not conditions.temperature:
        values["gap_temperature"] = np.log([_FIRST_TEMPERATURE])
    return values


def _as_gap(edge: Edge, conditions: Conditions, stated: Stated) -> FoundGap:
    gap = _Feature(edge, edge.in_gap, conditions).as_gap(stated)
    if gap.misfit > _AS_WELL or not (gap.is_whole and gap.has_usual_size):
        lost = _Feature(edge, edge.in_gap, conditions, stray=np.inf).as_gap(stated)
        lost = replace(lost, evidence=lost.evidence - _LOST_ZERO / max(lost.misfit, 1))
        gap = lost if lost.evidence > gap.evidence and not lost.is_whole else gap
    if not edge.in_gap.any():
        return gap
    # Two warm superconductors have a peak of their own, at the difference of their gaps.
    warm = _Feature(edge, np.zeros_like(edge.in_gap), conditions).as_gap(stated, edge.bump)
    return warm if warm.misfit < _AS_WELL * max(gap.misfit, 1) else gap


class _Feature:
    """The spectrum around one edge, without the points `in_gap`."""

    def __init__(
        self, edge: Edge, in_gap: Array, conditions: Conditions, stray: float = _STRAY
    ) -> None:
        self._stray = stray
        kept = (edge.bias <= edge.end) & ~in_gap
        self._edge, self._in_gap, self._values = edge.at, in_gap, edge.curve[kept]
        self._has_peak = self._values.max() > _TALL_PEAK * self._values[-1] > 0
        self._noise = np.hypot(edge.noise, _LEAST_NOISE * np.ptp(self._values))
        self._grid = Grid(edge.bias[kept], conditions, period=6 * edge.end)

    def as_gap(self, stated: Stated, difference: float | None = None) -> FoundGap:
        """`difference` is that between two gaps, where a thermal peak shows it."""
        rival, fits = self._as_step(), []
        for fit in self._as_gaps(stated, difference):
            fits.append(fit)
            cost, values = min(fits, key=lambda x: x[0])
            if cost > _BY_SECOND * rival + _DECISIVE and not self._has_peak:
                break
        height, stray = self._heights(self._kernel(values), self._stray)[0][:2]
        misfit, whole = 2 * cost / len(self._values), abs(height + stray)
        # Other steps within the window spoil both fits, and count as noise.
        doubt = max(1, min(misfit, 2 * rival / len(self._values)))
        evidence = (rival - cost) / doubt if height > 0 else -np.inf
        # One blurred gap looks like two of a larger sum, or like a smaller one under modulation.
        apart = max(
            np.exp((cost - x) / doubt / 2) * abs(sum(y["gap"] - values["gap"])) for x, y in fits
        )
        spacing = np.diff(self._grid.bias).min()
        blur = np.exp(values["gap_blur"]).sum() + spacing**2 / self._edge
        values["gap_doubt"] = np.hypot([apart], _BY_BLUR * blur)
        is_whole = bool(abs(stray) < _MOST_STRAY * whole)
        is_stated = bool(stated.tip_gap or stated.sample_gap)
        return FoundGap(values, self._in_gap, evidence, is_whole, is_stated, misfit)

    def _kernel(self, values: Values) -> Array:
        return 1 + ElasticChannel().shapes(self._grid, values)["elastic"]

    def _as_gaps(self, stated: Stated, difference: float | None) -> Iterator[tuple[float, Values]]:
        """Fits as one gap and as two, with their costs."""
        given = np.array([stated.tip_gap, stated.sample_gap], dtype=float)
        is_free, conditions = np.isnan(given), self._grid.conditions
        larger = np.clip((1 + (difference or 0) / (_AT_EDGE * self._edge)) / 2, *_LARGER)
        shares = [(1, 0)] * (difference is None) + [(larger, 1 - larger)]

        def start(share: Array, size: float, blur: float, modulation: float) -> Values:
            gaps = np.where(is_free, max(size - np.nansum(given), 0) * share, given)
            return _first_values(gaps, blur, modulation, conditions)

        for n, share in enumerate(np.array(shares if is_free.all() else [(1, 1)])):
            starts = [start(share, *row) for row in self._edge * _STARTS]
            starts.sort(key=lambda x: np.sum(self._heights(self._kernel(x), self._stray)[1] ** 2))
            # Two gaps have a peak so sharp that a start can miss it.
            for each in starts if share.all() else starts[:1]:
                cost, values = self._gap_from(each, is_free)
                yield cost + _SECOND * n, values
                if cost < len(self._values):
                    break
            if not conditions.modulation and self._edge < _WIDEST_SWING:
                cost, values = self._gap_from(start(share, *self._edge * _SWUNG), is_free)
                yield cost + _SECOND * n, values

    def _gap_from(self, first: Values, is_free: Array) -> tuple[float, Values]:
        *ends, size = np.cumsum([len(x) for x in first.values()])

        def values(x: Array) -> Values:
            moves = dict(zip(first, np.split(x, ends), strict=True))
            logs = {name: first[name] + _WIDTH_SPREAD * moves[name] for name in first}
            return logs | {"gap": first["gap"] * np.exp(_ENERGY_SPREAD * is_free * moves["gap"])}

        cost, best = self._fitted(lambda x: self._kernel(values(x)), size, self._stray)
        return cost, values(best)

    def _as_step(self) -> float:
        grid, conditions = self._grid, self._grid.conditions
        spreads = np.array([_ENERGY_SPREAD, _WIDTH_SPREAD, _WIDTH_SPREAD])

        def step(x: Array) -> Array:
            energy, lorentz, gauss = self._edge * _FIRST_STEP * np.exp(spreads * x[:3])
            rate, variance = np.sum(
                [x.decay(conditions, {}) for x in (Temperature(), Modulation())], axis=0
            )
            times = grid.transform.times(float(duration(rate + lorentz, variance + gauss**2)))
            line = np.exp(-(lorentz + 1j * energy) * times - 0.5 * (gauss * times) ** 2)
            line *= fermi_edge(times, conditions.temperature) ** 2 * lock_in(times, conditions)
            scaled = _DECAY * self._edge * times
            peak, tail = -1j * np.expm1(-scaled), np.log1p(1j * scaled)
            overshoots = _OVERSHOOT * ((1 + 2 * x[3]) * peak + x[4] * tail)
            return grid.transform.even(line * (1 + overshoots))

        return self._fitted(step, 5, np.inf)[0]

    def _fitted(
        self, curve: Callable[[Array], Array], size: int, stray: float
    ) -> tuple[float, Array]:
        """The parameters have unit priors."""
        return least_squares(
            lambda x: np.append(self._heights(curve(x), stray)[1], x), np.zeros(size)
        )

    def _heights(self, curve: Array, stray: float) -> tuple[Array, Array]:
        """Of the curve, a constant and the foot of later steps, and the weighted residuals."""
        foot = np.vander((self._grid.bias / self._grid.reach) ** 2, 3, increasing=True)
        prior = np.array([0, 1 / stray, 1 / _FOOT, 0]) / np.abs(self._values).max()
        basis = np.vstack([np.column_stack([curve, foot]) / self._noise, np.diag(prior)])
        values = np.append(self._values / self._noise, 0 * prior)
        heights = np.linalg.lstsq(basis, values)[0]
        return heights, values - basis @ heights


def undone(known: Array, values: Array, bias: Array, conditions: Conditions, gap: Values) -> Array:
    """The spectra as normal electrodes would give them at `bias`, from `values` at `known`.

    They are taken apart into a step at every point, each of which then loses its gap.
    """
    # The gap moves the last levels out of sight, so the spectra stay flat there.
    seen = (bias > 0) & (bias < max(bias[-1] - 1.1 * gap["gap"].sum(), bias[3]))
    grid, energies = Grid(bias, conditions), np.append(0, bias[seen])
    times = gap_times(grid, gap)
    blurred = phases(energies, times) * lock_in(times, conditions)
    # Levels lie between the points too, so each step is as wide as their spacing.
    blurred[1:] *= np.exp(-0.5 * (0.5 * np.gradient(energies)[1:, None] * times) ** 2)
    with_gap, without = (
        np.vstack(
            [1 + grid.transform.even(blurred * electrodes(grid, times, x)), np.ones(len(bias))]
        )
        for x in (gap, gap | {"gap": np.zeros(2)})
    )
    with_gap = with_gap[:, np.isin(bias, known)]
    ridge = np.pad(_RIDGE + _LOW_RIDGE * (energies[1:] < _LOW * gap["gap"].sum()), 1) + 1e-6
    heights = np.linalg.solve(with_gap @ with_gap.T + np.diag(ridge), with_gap @ values.T)
    return heights.T @ without
