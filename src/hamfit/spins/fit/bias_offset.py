"""The bias about which the spectra are symmetric."""

import numpy as np

from hamfit.core.arrays import Array

# The polarities must overlap by this share of the range.
_LEAST_OVERLAP = 0.1
# The search's reach, as a share of the overlap, and its number of trials, in each of its rounds.
_WIDE, _NEAR, _FINE = (0.25, 51), (0.014, 15), (0.002, 11)
# This share of the range to either side of a true offset, the odd part is this many times larger.
_ASIDE, _SHARP = 0.04, 3.0
# An offset must bring the odd part's square below this share of what it is with none.
_WORTHWHILE = 0.8
# Flanks are found on this many points, by slopes over this many.
_CELLS, _SMOOTHED = 801, 15
# Without a bound on unequal heights, a step on one side alone would pass for them.
_MOST_UNEQUAL = 0.5


def bias_offset(bias: Array, values: Array, *, in_field: bool = False) -> float | None:
    """The shift with the least odd part, if that is clear. `values` have no missing points."""
    overlap, reach = min(-bias[0], bias[-1]), np.abs(bias).max()
    if overlap < _LEAST_OVERLAP * reach:
        return None
    odd = _OddPart(bias, values, overlap)

    def least(centre: float, round_: tuple[float, int], scattering: bool = False) -> float:
        shifts = centre + np.linspace(-1, 1, round_[1]) * round_[0] * overlap
        return float(min(shifts, key=lambda shift: odd(shift, scattering)))

    # In a field, a polarised tip's unequal steps can look more alike about another bias.
    best = least(_by_flanks(bias, values, overlap) if in_field else least(0.0, _WIDE), _NEAR)
    # Noise, or the mere foot of a step, has a least odd part too, but no sharp one.
    if min(odd(best + sign * _ASIDE * reach) for sign in (1, -1)) <= _SHARP * odd(best):
        return None
    best = least(least(best, _NEAR, True), _FINE, True)
    return best if odd(best, True) < _WORTHWHILE * odd(0.0, True) - 1e-12 else 0.0


def _by_flanks(bias: Array, values: Array, overlap: float) -> float:
    """The shift that best mirrors the places of the steps. Their heights count only by a root."""
    grid = np.linspace(-overlap, overlap, _CELLS)
    rows = [np.interp(grid, bias, row) for row in values]
    slopes = np.abs([np.convolve(np.diff(row), np.hanning(_SMOOTHED), "same") for row in rows])
    noise = np.median(slopes, axis=1, keepdims=True)
    flanks = np.sqrt(np.hypot(slopes, noise)) - np.sqrt(np.hypot(noise, noise))
    matches = sum(np.convolve(row, row) for row in flanks)
    shifts = np.linspace(-1, 1, 2 * len(grid) - 1)[1:-1]
    prior = (1 - np.abs(shifts) / (2 * _WIDE[0])).clip(0)
    return float(overlap * shifts[np.argmax(matches * prior)])


class _OddPart:
    """Its square about a trial offset, beyond a tilt and unequal heights."""

    def __init__(self, bias: Array, values: Array, overlap: float) -> None:
        # Averaging over cells keeps the noise the same for every trial shift.
        grid = np.linspace(-overlap, overlap, 401)
        areas = np.cumsum(np.diff(bias) * (values[:, 1:] + values[:, :-1]) / 2, axis=1)
        areas = np.array([np.interp(grid, bias, np.append(0, row)) for row in areas])
        self._cells, smooth = grid[4:-4], areas[:, 8:] - areas[:, :-8]
        self._smooth = smooth / (np.ptp(smooth, axis=1, keepdims=True) + 1e-300)
        self._slopes = np.diff(self._smooth)
        self._distance = distance = np.linspace(0.02, 0.88, 120) * overlap
        self._lines = np.linalg.qr(np.vander(distance, 2))[0]
        middles, cell = (distance[1:, None] + distance[:-1, None]) / 2, distance[1] - distance[0]
        self._logarithms = np.log(
            np.hypot(distance + middles, cell) / np.hypot(distance - middles, cell)
        )

    def __call__(self, shift: float, scattering: bool = False) -> float:
        """`scattering` also allows for U's logarithm at each step, which is as odd as a shift."""
        cells, lines = self._cells, self._lines
        at = np.interp(shift + np.outer([1, -1], self._distance), cells, np.arange(len(cells)))
        below = np.minimum(at.astype(int), len(cells) - 2)
        up, down = (self._smooth[:, below] + (at - below) * self._slopes[:, below]).swapaxes(0, 1)
        parts = up + down, up - down, np.diff(up + down) @ self._logarithms
        even, odd, peaks = (part - part @ lines @ lines.T for part in parts)
        if scattering:
            peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-300
            even, odd = (x - np.sum(x * peaks, axis=1, keepdims=True) * peaks for x in (even, odd))
        unequal = np.sum(even * odd, axis=1) / (np.sum(even**2, axis=1) + 1e-300)
        unequal = unequal.clip(-_MOST_UNEQUAL, _MOST_UNEQUAL)
        return float(np.sum((odd - unequal[:, None] * even) ** 2))
