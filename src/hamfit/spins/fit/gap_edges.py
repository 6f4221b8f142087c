"""Where a superconducting gap could end, as far as a spectrum shows it without any fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.noise import scatter

MAX_GAP = 4.0
"""The largest sum of gaps that is looked for unasked, in meV. Two of niobium have 3.1."""
# Departures count from this many times the noise.
_CLEAR = 4.0
# A coherence peak is the highest point between these multiples of its bias. Blur can put it at
# this multiple of the gap.
_AROUND, _BLURRED_OUT = (0.8, 1.25), 1.4
# The floor ends this factor inside the edge, and the peak's tail this factor outside. The feature
# is fitted out to the second factor, on at least this many points.
_BESIDE, _WINDOW, _FEWEST = 2.5, 3.5, 12
# With no coherence peak, a dip is tried only if it takes this share of the conductance.
_LEAST_DEPTH = 0.09
# As shares of the depth: a bump in the gap, a flat floor, a later step, and most of the way up.
_BUMP, _FLAT, _LATER_STEP, _RISEN = 0.03, 0.15, 0.08, 0.87
# Well beyond its edge a gap has given back a fifth or more of the states that it took. One that
# leaves most of the conductance must have given back half.
_KEPT, _KEPT_IF_SHALLOW = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Edge:
    bias: Array
    curve: Array
    at: float

    @cached_property
    def noise(self) -> float:
        return scatter(self.curve)

    @cached_property
    def _inside(self) -> Array:
        return self.curve[: np.searchsorted(self.bias, self.at) + 1]

    @cached_property
    def _floor(self) -> Array:
        """Up to its edge a cold gap only rises, so what lies above this may be a state in it."""
        return np.minimum.accumulate(self._inside[::-1])[::-1]

    @property
    def bump(self) -> float:
        return float(self.bias[np.argmax(self._inside - self._floor)])

    @cached_property
    def in_gap(self) -> Array:
        """From the last point on the floor before such states, to the lowest one after them."""
        inside, chosen = self._inside, np.zeros(len(self.bias), dtype=bool)
        least = max(1.5 * _CLEAR * self.noise, _BUMP * np.ptp(inside))
        if len(tall := np.flatnonzero(inside - self._floor > least)):
            first = np.flatnonzero(inside[: tall[0]] < inside.min() + _CLEAR * self.noise)
            last = min(tall[-1] + np.argmin(inside[tall[-1] :]), len(inside) - 3)
            chosen[first.max(initial=0) : last + 1] = True
        return chosen

    @cached_property
    def end(self) -> float:
        """Of the feature: before the next step, if there is one."""
        beyond = (self.bias >= self.at) & (self.bias <= _WINDOW * self.at)
        bias, curve = self.bias[beyond], self.curve[beyond]
        climb = curve - np.minimum.accumulate(curve)
        end, least = _WINDOW * self.at, max(_LATER_STEP * self._depth, 2 * _CLEAR * self.noise)
        if len(steps := np.flatnonzero(climb > least)):
            end = bias[: steps[0]][climb[: steps[0]] < _CLEAR / 2 * self.noise][-1]
        return float(max(end, self.bias[:_FEWEST].max()))

    @property
    def _depth(self) -> float:
        return float(self._inside[-1] - self._floor[0])

    def _risen(self, bias: float) -> float:
        floor = np.interp(bias, self.bias[: len(self._floor)], self._floor)
        return float((floor - self._floor[0]) / self._depth)

    @property
    def has_floor(self) -> bool:
        return self._risen(self.at / _BESIDE) < _FLAT

    @property
    def keeps_states(self) -> bool:
        """A quick test that spares most steps the fits."""
        near = self.bias <= min(self.end, _BESIDE * self.at)
        beyond = self.curve[(self.bias >= self.at) & (self.bias <= self.end)]
        if not len(beyond):
            return False
        outside = np.quantile(beyond, _FLAT)
        lacking = np.cumsum((outside - self.curve[near]) * np.diff(self.bias[near], prepend=0))
        if self._floor[0] < _FLAT * outside:
            return True  # The next step may come before an empty gap has given its states back.
        share = _KEPT_IF_SHALLOW if 2 * self._floor[0] > outside else _KEPT
        return bool(lacking[-1] < share * lacking.max())


def edges(bias: Array, curve: Array) -> list[Edge]:
    """At each peak above a lower centre, or else most of the way up a dip."""
    if bias[0] > 3 * (bias[1] - bias[0]):
        return []
    clear, peaks = _CLEAR * scatter(curve), []
    for n in np.flatnonzero(bias < _BLURRED_OUT * MAX_GAP)[2:]:
        near = curve[(bias > _AROUND[0] * bias[n]) & (bias < _AROUND[1] * bias[n])]
        fall = curve[n] - curve[n : np.searchsorted(bias, _BESIDE * bias[n]) + 1].min()
        if curve[n] == near.max() and min((curve[n] - curve[:n].min()) / 3, fall) > clear:
            peaks.append(n)
    # Noise splits one broad peak into several.
    peaks = [
        n
        for n in peaks
        if all(
            curve[n] > min(curve[m], curve[m:n].min() + 2 * clear)
            for m in peaks
            if bias[n] / 2 < bias[m] < bias[n]
        )
    ]
    for n in () if peaks else np.flatnonzero(bias < MAX_GAP)[1:]:
        top = curve[bias <= _BESIDE * bias[n]].max()
        depth = top - curve[0]
        if depth > max(_LEAST_DEPTH * abs(top), 2 * clear) and curve[n] > curve[0] + _RISEN * depth:
            peaks = [n]
            break
    found = [Edge(bias, curve, float(bias[n])) for n in peaks]
    # What has all but risen long before is the overshoot of an earlier edge.
    return [x for x in found if x._risen(x.at / _BESIDE) < _RISEN - _FLAT]
