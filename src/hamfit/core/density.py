"""A measured or computed density."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, as_axes, cell_edges, outer, rising

PIXELS = "px"
"""The length unit of an image whose pixel size is not known."""
_MIN_POSITIONS = 100
# Along one axis, by dimension: as many as a fit uses without binning again.
_MAX_BINS = (256, 64, 24)


@dataclass(frozen=True, eq=False)
class Density:
    """A density or a histogram on a grid of one to three axes, on any scale.

    `x` is one axis, or a tuple of axes with `values[i, j]` at `(x[0][i], x[1][j])`. Axes need
    not be evenly spaced. NaN marks a missing point, and noise may take values below zero.
    """

    kind: ClassVar[str] = "density"

    x: Any
    values: Array
    _: KW_ONLY
    radial: bool = False
    """`x` is the radius of a spherical density: ρ itself, or counts in shells."""
    counts: bool | None = None
    """Whether values are counts in bins centred on `x`. By default, whole numbers are, unless
    they lie on an uneven grid and are too smooth for counts."""
    error: Array | None = None
    """One standard deviation at each point. By default the noise is learnt from the data."""
    length_unit: str | None = None
    """Such as "um" or "nm". None means units in which ħ = 1."""
    source: str = ""
    notes: tuple[str, ...] = ()
    """What the reader chose."""
    warnings: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    """What was taken on trust in making the density, and no fit can check."""
    samples: Array | None = None
    """For a histogram, the positions behind it as (n, dimensions), in the order of time."""

    def __post_init__(self) -> None:
        if np.iscomplexobj(self.values):
            raise HamfitError("A density is real. Pass complex values as a WaveFunction.")
        values = np.asarray(self.values, dtype=float)
        fields = [values]
        if self.error is not None:
            if np.shape(self.error) not in ((), values.shape) or np.any(np.less(self.error, 0)):
                raise HamfitError("The errors must be one number, or one per value, none negative.")
            fields.append(np.broadcast_to(np.asarray(self.error, dtype=float), values.shape))
        axes, fields = rising(as_axes(self.x), *fields)
        if len(axes) > 3:
            raise HamfitError(f"A density has one to three axes, not {len(axes)}.")
        if min(values.shape) < 2:
            raise HamfitError(f"The grid is too coarse: its shape is {values.shape}.")
        if self.radial and (len(axes) > 1 or axes[0][0] < 0):
            raise HamfitError("A radial density has one axis, r, with no negative value.")
        object.__setattr__(self, "x", axes[0] if len(axes) == 1 else axes)
        object.__setattr__(self, "values", fields[0])
        object.__setattr__(self, "error", fields[1] if len(fields) > 1 else None)
        if self.counts is None:
            object.__setattr__(self, "counts", self._could_be_counts())

    def _could_be_counts(self) -> bool:
        seen = self.values[np.isfinite(self.values)]
        if (seen != np.round(seen)).any() or (seen < 0).any():
            return False
        if self.radial or all(np.ptp(np.diff(a)) < 0.01 * np.ptp(a) / len(a) for a in self.axes):
            return True
        # Uneven bins would change the meaning, so the values must also scatter as counts do.
        roots = np.sqrt(np.where(self.values > 5, self.values, np.nan))
        jitter = np.abs(np.diff(roots, 4)) / np.sqrt(70) / 0.6745
        return not np.isfinite(jitter).any() or bool(np.nanmedian(jitter) > 0.3)

    @classmethod
    def from_positions(
        cls, positions: ArrayLike, *, radial: bool = False, length_unit: str | None = None
    ) -> "Density":
        """A fine histogram of single detections, given as (n,) or (n, dimensions)."""
        points = np.asarray(positions, dtype=float)
        points = points[:, None] if points.ndim == 1 else points
        if points.ndim != 2 or not 1 <= points.shape[1] <= 3:
            raise HamfitError(f"Positions have shape (n,), (n, 2) or (n, 3), not {points.shape}.")
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) < _MIN_POSITIONS:
            raise HamfitError(
                f"{len(points)} positions cannot fix a potential: give {_MIN_POSITIONS} or more."
            )
        n_bins = min(_MAX_BINS[points.shape[1] - 1], max(24, 2 * round(len(points) ** 0.5)))
        edges = [_bin_edges(column, n_bins, radial) for column in points.T]
        counts = np.histogramdd(points, edges)[0]
        return cls(
            tuple((edge[1:] + edge[:-1]) / 2 for edge in edges),
            counts,
            radial=radial,
            counts=True,
            # Sorted positions have lost their order in time.
            samples=points if np.ptp(np.sign(np.diff(points[:, 0]))) == 2 else None,
            length_unit=length_unit,
            notes=(f"{int(counts.sum()):,} of {len(points):,} positions were put into bins.",),
        )

    @property
    def axes(self) -> Axes:
        return as_axes(self.x)

    @property
    def volumes(self) -> Array:
        """The length, area or volume that each point stands for."""
        if self.radial:
            return 4 * np.pi / 3 * np.diff(np.maximum(cell_edges(self.x), 0) ** 3)
        return outer([np.diff(cell_edges(axis)) for axis in self.axes])

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "axes": [to_json(axis) for axis in self.axes],
            "values": to_json(self.values),
            "error": None if self.error is None else to_json(self.error),
            "radial": self.radial,
            "counts": self.counts,
            "length_unit": self.length_unit,
            "source": self.source,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
            "assumptions": list(self.assumptions),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Density":
        return cls(
            stored["axes"],
            from_json(stored["values"]),
            error=None if stored["error"] is None else from_json(stored["error"]),
            radial=stored["radial"],
            counts=stored["counts"],
            length_unit=stored["length_unit"],
            source=stored["source"],
            notes=tuple(stored["notes"]),
            warnings=tuple(stored["warnings"]),
            assumptions=tuple(stored.get("assumptions", ())),
        )


def _bin_edges(column: Array, n_bins: int, radial: bool) -> Array:
    """Bins within the range of the detections: beyond it the detector may have been blind."""
    low, high = np.quantile(column, [0.005, 0.995])
    if not high > low:
        raise HamfitError("The positions are all the same, so they hold no potential.")
    reach = 0.6 * (high - low)
    levels = np.unique(column[(column >= low - reach) & (column <= high + reach)])
    gaps = np.diff(levels)
    step = gaps.min()
    if step > 1e-5 * (high - low) and np.allclose(gaps / step, np.round(gaps / step), atol=0.02):
        # Rounded positions would beat against bins that are no multiple of their step.
        n_steps = int(np.round(gaps / step).sum())
        step = (levels[-1] - levels[0]) / n_steps
        edges = levels[0] + step * (np.arange(0, n_steps + 2, n_steps // n_bins + 1) - 0.5)
        return edges[edges > -step] if radial else edges
    return np.linspace(0 if radial else levels[0], levels[-1], n_bins + 1)
