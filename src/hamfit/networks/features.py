"""What a network sees of a spectrum: averages over fixed cells of bias, at unit contrast.

No site's gain or offset, and neither the sign, the unit nor the grid of the data, is left in them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array

_COVERAGE_GROUP = 8
N_PLACES = 10


@dataclass(frozen=True, eq=False)
class Maps:
    """Chains of one length on one rising axis of |bias|, with no gaps in `didv`."""

    bias: Array
    didv: Array
    """Chain × site × bias."""
    spans: Array
    """Chain × site × 2: the bias range that was measured. It is empty at an unmeasured site."""

    @classmethod
    def whole(cls, bias: Array, didv: Array) -> "Maps":
        return cls(bias, didv, np.tile(bias[[0, -1]], (*didv.shape[:2], 1)))

    @classmethod
    def with_gaps(cls, bias: Array, didv: Array) -> "Maps":
        """One chain, site × bias with NaN where it was not measured."""
        filled, spans = np.zeros(didv.shape), np.zeros((len(didv), 2))
        for site, row in enumerate(didv):
            known = np.isfinite(row)
            if known.sum() > 1:
                # Scaled here, since amperes squared would underflow in single precision.
                values = (row[known] - row[known].mean()) / (np.ptp(row[known]) or 1)
                filled[site] = np.interp(bias, bias[known], values)
                spans[site] = bias[known][[0, -1]]
        return cls(bias, filled[None], spans[None])

    def repeated(self, times: int) -> "Maps":
        didv, spans = (np.repeat(x, times, axis=0) for x in (self.didv, self.spans))
        return replace(self, didv=didv, spans=spans)

    def averages(self, edges: Array) -> Array:
        """The mean of the interpolated curve between edges: chain × site × cell."""
        bias, values = self.bias, np.ascontiguousarray(self.didv.transpose(0, 2, 1), np.float32)
        values = values - values[:, :1]
        steps = np.diff(bias).astype(np.float32)
        pieces = (values[:, :-1] + values[:, 1:]) * (steps[:, None] / 2)
        areas = np.cumsum(pieces, axis=1) - pieces
        edges = np.clip(edges, bias[0], bias[-1])
        below = np.clip(np.searchsorted(bias, edges) - 1, 0, len(bias) - 2)
        rows, past = np.arange(len(values))[:, None], (edges - bias[below]).astype(np.float32)
        rising = (past**2 / (2 * steps[below]))[..., None]
        integrals = areas[rows, below] + values[rows, below] * (past[..., None] - rising)
        integrals += values[rows, below + 1] * rising
        widths = np.maximum(np.diff(edges), 1e-4 * bias[-1] / edges.shape[1]).astype(np.float32)
        return (np.diff(integrals, axis=1) / widths[..., None]).transpose(0, 2, 1)


@dataclass(frozen=True)
class Cells:
    """`count` cells from 0 to `reach`, even up to `knee` and growing beyond, in some unit."""

    count: int
    reach: float
    knee: float

    @cached_property
    def edges(self) -> Array:
        top = np.arcsinh(self.reach / self.knee)
        return (self.knee * np.sinh(np.linspace(0, top, self.count + 1))).astype(np.float32)

    @property
    def n_features(self) -> int:
        """With the places of `Layout`."""
        return 2 * self.count - 1 + self.count // _COVERAGE_GROUP + 2 + N_PLACES


def spectral_features(maps: Maps, cells: Cells, units: Array) -> Array:
    """Chain × site × feature, with each chain's cells counted in its own unit of energy."""
    units = units.astype(np.float32)[:, None]
    edges = units * cells.edges
    spans = maps.spans.astype(np.float32)
    covered = np.diff(np.clip(edges[:, None], spans[..., :1], spans[..., 1:]))
    covered /= np.diff(edges)[:, None]
    share = covered / np.maximum(covered.sum(axis=2, keepdims=True), 1e-6)
    values = np.ascontiguousarray(maps.averages(edges))
    values -= np.einsum("csk,csk->cs", share, values)[..., None]
    contrast = np.sqrt(np.einsum("csk,csk->cs", share, values**2))[..., None]
    values /= np.maximum(contrast, 1e-12)
    # The lock-in's sign is a convention, so the chain as a whole is made to rise.
    trend = np.einsum("csk,k->c", share * values, np.arange(cells.count, dtype=np.float32))
    values *= np.where(trend < 0, -1, 1).astype(np.float32)[:, None, None]
    rises = np.arcsinh(6 * np.diff(values) * covered[..., 1:] * covered[..., :-1])
    groups = np.repeat(np.eye(cells.count // _COVERAGE_GROUP, dtype=np.float32), _COVERAGE_GROUP, 0)
    spacing = np.float32(np.median(np.diff(maps.bias))) / edges[:, 1, None, None]
    coarseness = np.broadcast_to(np.log(np.maximum(spacing, 1)), contrast.shape)
    parts = [values * covered, rises, covered @ groups / _COVERAGE_GROUP, coarseness, contrast > 0]
    return np.concatenate(parts, axis=2)


def places(sites: Array, lengths: Array) -> Array:
    """Where each site, counted from 0, lies in its chain."""
    before, after = sites, lengths - 1 - sites
    columns = [
        *(distance == 0 for distance in (before, after)),
        *(np.exp(-distance / 4) for distance in (before, after)),
        # The ends dimerise a chain, and their pull alternates and fades along it.
        *((1 - 2 * (distance % 2)) / np.sqrt(1 + distance / 4) for distance in (before, after)),
        lengths % 2 * 8 / (lengths + 4),
        8 / (lengths + 2),
        np.exp(-(lengths - 2) / 2),
        np.exp(-(((lengths - 12) / 6) ** 2)),
    ]
    return np.stack(columns, axis=-1).astype(np.float32)
