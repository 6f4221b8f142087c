"""A superconducting gap, found from the zero-bias feature alone and undone for the search.

A gap keeps the number of states: what it takes from zero bias lies in its coherence peaks. Its
rival is a low spin excitation or a dip, with no more than a step's usual overshoot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.least_squares import least_squares
from hamfit.spins.stm.effect import Stated, Values
from hamfit.spins.stm.effects.broadening import duration, lock_in
from hamfit.spins.stm.effects.gap import ElasticChannel, electrodes, gap_times
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.steps import fermi_edge, phases

# The largest sum of gaps that is looked for unasked, in meV. Two electrodes of niobium have 3.1.
MAX_GAP = 4.0
# The feature is fitted out to this many times its edge.
_WINDOW = 3.5
# With no coherence peak, a dip is tried only if it takes this share of the conductance.
_LEAST_DEPTH = 0.09
# A gap acts on all of the conductance but for stray signal, which is likely to be this share.
_STRAY = 0.1
# The tails of later steps add a parabola of about this share.
_FOOT = 0.05
# Of the log evidence for a gap: the least at which both readings are fitted, and what settles it.
_POSSIBLE, _DECISIVE = -6.0, 10.0
# The log evidence that a second gap must bring.
_SECOND = 1.0
# Well beyond its edge a gap has given back a fifth or more of the states that it took.
_KEPT = 0.8
# A floor is flat while it stays within this share of the depth.
_FLAT = 0.15
# Only a clear gap counts where the range is less than this many edges, where the field, in T, is
# one that few superconductors survive, or where it is smaller, in meV, than any that is used warm.
_ROOM, _STRONG_FIELD, _LEAST_GAP = 5.0, 1.0, 0.35
# Departures count from this many times the noise.
_CLEAR = 4.0
# Two gaps explain a bump inside them if they fit with it within this factor as well as without.
_AS_WELL = 1.5


@dataclass(frozen=True, eq=False)
class FoundGap:
    values: Values
    in_gap: Array
    """The points that states inside the gap occupy."""
    evidence: float
    is_whole: bool
    """Whether it acts on all of the conductance."""
    is_stated: bool
    misfit: float
    """The mean square, over the noise's."""

    @property
    def is_doubtful(self) -> bool:
        return not (self.is_stated or (self.evidence > _DECISIVE and self.is_whole))

    @property
    def is_possible(self) -> bool:
        return self.evidence > (_POSSIBLE if self.is_whole and not self.in_gap.any() else _DECISIVE)


def find_gap(
    bias: Array, conductance: Array, conditions: Conditions, stated: Stated, tesla: float
) -> FoundGap | None:
    """`conductance` is the sites' mean, with its true zero."""
    known = (stated.tip_gap or 0) + (stated.sample_gap or 0)
    if "gap" in stated.without or (not known and None not in (stated.tip_gap, stated.sample_gap)):
        return None
    noise = np.median(np.abs(np.diff(conductance, 2))) / 0.6745 / np.sqrt(6)
    edges = _edges(bias, conductance, noise) if bias[0] < 3 * (bias[1] - bias[0]) else []
    found = []
    for edge in (x for x in edges if x > 0.8 * known):
        feature = _Feature(bias, conductance, noise, edge, conditions)
        is_likely = bias[-1] > _ROOM * edge and tesla < _STRONG_FIELD
        if feature.keeps_states if feature.has_floor else is_likely:
            gap = feature.as_gap(stated)
            is_likely &= gap.values["gap"].sum() > _LEAST_GAP
            found += [gap] if gap.is_possible and (is_likely or gap.evidence > _DECISIVE) else []
    if known and not found:
        return _Feature(bias, conductance, noise, known / 0.8, conditions).as_gap(stated)
    return max(found, key=lambda x: (x.is_whole, x.evidence), default=None)


def _edges(bias: Array, curve: Array, noise: float) -> list[float]:
    """Where a gap could end: at a peak above a lower centre, or else most of the way up a dip."""
    peaks: list[int] = []
    for n in np.flatnonzero(bias < 1.4 * MAX_GAP)[2:]:
        near = curve[(bias > bias[n] / 1.5) & (bias < 1.25 * bias[n])]
        after = curve[n : np.searchsorted(bias, 2.5 * bias[n]) + 1]
        depth = curve[n] - curve[:n].min()
        if curve[n] == near.max() and min(depth / 3, curve[n] - after.min()) > _CLEAR * noise:
            peaks.append(n)
    # Noise splits one broad peak into several.
    peaks = [
        n for n in peaks if all(curve[n] >= curve[m] for m in peaks if 0.5 < bias[m] / bias[n] <= 1)
    ]
    for n in () if peaks else np.flatnonzero(bias < MAX_GAP)[1:]:
        top = curve[bias <= 2.5 * bias[n]].max()
        depth = top - curve[0]
        if depth > max(_LEAST_DEPTH * abs(top), 2 * _CLEAR * noise) and curve[n] > top - depth / 8:
            return [float(bias[n])]
    return bias[peaks].tolist()


class _Feature:
    """The spectrum around one edge."""

    def __init__(
        self,
        bias: Array,
        conductance: Array,
        noise: float,
        edge: float,
        conditions: Conditions,
        *,
        keep_bump: bool = False,
    ) -> None:
        inside = conductance[: np.searchsorted(bias, edge) + 1]
        # Up to its edge a cold gap only rises, so a bump there may be a state of its own.
        bumps = inside - np.minimum.accumulate(inside[::-1])[::-1]
        tall = np.flatnonzero(bumps > max(1.5 * _CLEAR * noise, 0.03 * np.ptp(inside)))
        self._in_gap = np.zeros(len(bias), dtype=bool)
        self._bump = float(bias[np.argmax(bumps)]) if keep_bump else None
        self._with_bump = partial(_Feature, bias, conductance, noise, edge, conditions)
        if len(tall) and not keep_bump:
            # From the last point on the floor before it, to the lowest one after it.
            floor = np.flatnonzero(inside[: tall[0]] < inside.min() + _CLEAR * noise)
            first = floor[-1] if len(floor) else 0
            self._in_gap[first : tall[-1] + np.argmin(inside[tall[-1] :]) + 1] = True
            self._in_gap[len(inside) - 2 :] = False
        kept = (bias <= max(_WINDOW * edge, bias[:12].max())) & ~self._in_gap
        self._edge, self._values = edge, conductance[kept]
        self._noise = np.hypot(noise, 0.003 * np.ptp(self._values))
        self._grid = Grid(bias[kept], conditions, period=6 * bias[kept][-1])

    @property
    def has_floor(self) -> bool:
        risen = np.interp(self._edge / 2.5, self._grid.bias, self._values) - self._values[0]
        return bool(risen < _FLAT * np.ptp(self._values))

    @property
    def keeps_states(self) -> bool:
        """A quick test for a feature with a floor, which spares most steps the fits."""
        bias, values = self._grid.bias, self._values
        beyond = values[bias >= self._edge]
        outside = np.quantile(beyond, 0.15) if len(beyond) else np.inf
        lacking = np.cumsum((outside - values) * np.diff(bias, prepend=0))
        inside = lacking[: np.searchsorted(bias, self._edge) + 1].max()
        return bool(inside > 0 and lacking[bias <= 2.5 * self._edge][-1] < _KEPT * inside)

    def as_gap(self, stated: Stated) -> FoundGap:
        """Two warm superconductors have a peak of their own, at the difference of their gaps."""
        gap = self._as_gap(stated)
        if not self._in_gap.any():
            return gap
        warm = self._with_bump(keep_bump=True)._as_gap(stated)
        return warm if warm.misfit < _AS_WELL * max(gap.misfit, 1) else gap

    def _as_gap(self, stated: Stated) -> FoundGap:
        given = np.array([stated.tip_gap, stated.sample_gap], dtype=float)
        rest = max(0.8 * self._edge - np.nansum(given), 0)
        shares = [(1.0, 0.0), (0.55, 0.45)] if np.isnan(given).all() else [(1.0, 1.0)]
        if self._bump is not None and len(shares) > 1:
            larger = float(np.clip(0.5 + self._bump / rest / 2, 0.52, 0.9))
            shares = [(larger, 1 - larger)]
        starts = [np.where(np.isnan(given), rest * np.array(x), given) for x in shares]
        rival = self._as_step()
        cost, values = self._gap_from(starts[0], np.isnan(given) & (starts[0] > 0))
        fits = [(cost, values)]
        if len(starts) > 1 and cost < 2.5 * rival + _DECISIVE:
            two, of_two = self._gap_from(starts[1], np.isnan(given))
            (cost, values), *_ = fits = sorted([*fits, (two + _SECOND, of_two)], key=lambda x: x[0])
        height, rest = self._heights(self._kernel(values), _STRAY)[0][:2]
        # Other steps within the window spoil both fits, and count as noise.
        doubt = max(1, 2 * min(cost, rival) / len(self._values))
        evidence = (rival - cost) / doubt if 0 < height < 3 * abs(height + rest) else -np.inf
        is_whole = abs(rest) < 4 * _STRAY * abs(height + rest)
        # One blurred gap looks like two of a larger sum.
        share = np.exp((cost - fits[-1][0]) / doubt / 2)
        apart = share * (fits[-1][1]["gap"].sum() - values["gap"].sum())
        values["gap_doubt"] = np.hypot([apart], 0.1 * np.exp(values["gap_blur"]).sum())
        is_stated, misfit = bool(np.nansum(given)), 2 * cost / len(self._values)
        return FoundGap(values, self._in_gap, evidence, bool(is_whole), is_stated, misfit)

    def _kernel(self, values: Values) -> Array:
        return 1 + ElasticChannel().shapes(self._grid, values)["elastic"]

    def _gap_from(self, gaps: Array, free: Array) -> tuple[float, Values]:
        def values(x: Array) -> Values:
            sizes = np.log(gaps.sum() * np.array([0.03, 0.08, 0.08])) + 1.5 * x[2:5]
            warmth = {} if self._grid.conditions.temperature else {"gap_temperature": 0.4 + x[5:]}
            found = {"gap": gaps * np.exp(0.5 * free * x[:2]), "dynes": sizes[:1]}
            return found | {"gap_blur": sizes[1:]} | warmth

        cost, best = self._fitted(lambda x: self._kernel(values(x)), 6, _STRAY)
        return cost, values(best)

    def _as_step(self) -> float:
        grid, conditions = self._grid, self._grid.conditions

        def step(x: Array) -> Array:
            energy, lorentz, gauss = self._edge * np.exp([0.5, 1.5, 1.5] * x[:3]) * [0.7, 0.1, 0.1]
            times = grid.transform.times(
                float(duration(lorentz, gauss**2 + conditions.least_width**2))
            )
            line = np.exp(-(lorentz + 1j * energy) * times - 0.5 * (gauss * times) ** 2)
            line *= fermi_edge(times, conditions.temperature) ** 2 * lock_in(times, conditions)
            scaled = 10 * self._edge * times
            overshoots = (0.1 + 0.2 * x[3]) * -1j * np.expm1(-scaled) + 0.1 * x[4] * np.log1p(
                1j * scaled
            )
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
        basis = np.column_stack(
            [curve, np.vander((self._grid.bias / self._grid.reach) ** 2, 3, True)]
        )
        prior = np.array([0, 1 / stray, 1 / _FOOT, 0]) / np.abs(self._values).max()
        basis, values = (
            np.vstack([basis / self._noise, prior]),
            np.append(self._values / self._noise, 0),
        )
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
    # Steps within the gap's own width of zero could trade against the elastic channel.
    ridge = np.concatenate([[1e-6], 0.5 + 20 * (energies[1:] < 0.3 * gap["gap"].sum()), [1e-6]])
    heights = np.linalg.solve(with_gap @ with_gap.T + np.diag(ridge), with_gap @ values.T)
    return heights.T @ without
