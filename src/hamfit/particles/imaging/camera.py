"""From a density to what is recorded: blur, the width of bins, and binning of large pictures."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, cell_edges, transform
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.numerics.basis import Box
from hamfit.particles.numerics.mesh import Line

# Along one axis, by dimension. Beyond these a fit gains nothing and takes over ten seconds.
_MAX_POINTS = (1024, 128, 26)
_MAX_NODES = (1024, 128, 32)
# The empty border that cropping leaves to show the background, as a share of the cloud.
_MARGINS = (0.6, 0.4, 0.25)
# A bin with a smaller share of its points would stand for another place than its centre.
_FULL_BIN = 0.7
# A density is a square, so it has finer detail than the solver's nodes.
_OVERSAMPLING = 1.6


@dataclass(frozen=True)
class Camera:
    axes: Axes
    """Where the density is needed."""
    matrices: tuple[Array | sparse.csr_array | None, ...]
    exposure: Array | None

    def record(self, density: Array) -> Array:
        """Any axes beyond the grid's are carried along."""
        recorded = transform(self.matrices, density)
        if self.exposure is None:
            return recorded
        return recorded * self.exposure[(..., *[None] * (recorded.ndim - self.exposure.ndim))]


def reduced(
    picture: Picture, support: Box, least_bins: tuple[int, ...] = (1, 1, 1)
) -> tuple[Picture, list[sparse.csr_array]]:
    """The picture cropped and binned to a size that fits quickly, and the matrices that did it."""
    limit = _MAX_POINTS[len(support) - 1]
    gathers = []
    for axis, (low, high), least in zip(picture.axes, support, least_bins, strict=False):
        kept = np.arange(len(axis))
        if len(axis) > limit or least > 1:
            margin = _MARGINS[len(support) - 1] * (high - low)
            kept = kept[(axis >= low - margin) & (axis <= high + margin)]
        size = max(-(-len(kept) // limit), least)
        kept = kept[: len(kept) // size * size]
        entries = np.full(len(kept), 1 / size), (np.arange(len(kept)) // size, kept)
        gathers.append(sparse.csr_array(entries, shape=(len(kept) // size, len(axis))))
    present = np.isfinite(picture.values)
    share = transform(gathers, present * 1.0)
    share = np.where(share > _FULL_BIN, share, np.nan)
    smaller = replace(
        picture,
        axes=tuple(gather @ axis for gather, axis in zip(gathers, picture.axes, strict=True)),
        values=transform(gathers, np.where(present, picture.values, 0)) / share,
        exposure=None if picture.exposure is None else transform(gathers, picture.exposure),
    )
    if picture.error is not None:
        squares = transform([g**2 for g in gathers], np.where(present, picture.error, 0) ** 2)
        smaller = replace(smaller, error=np.nan_to_num(np.sqrt(squares) / share, nan=1))
    if len(gathers) == 1:
        # The model of a bin is the mean over the points that it really holds.
        bins = gathers[0].tocoo()
        bins.data *= np.nan_to_num(present[bins.col] / share[bins.row], nan=1)
        gathers = [bins.tocsr()]
    return smaller, gathers


def camera_for(
    picture: Picture,
    gathers: list[sparse.csr_array],
    exposure: Array | None,
    domain: Box,
    blur: Array,
    n_nodes: int,
) -> Camera:
    """`picture` is the one before `gathers` reduced it. `blur` is a standard deviation per axis."""
    axes, matrices = [], []
    for points, gather, (low, high), width in zip(picture.axes, gathers, domain, blur, strict=True):
        sharp = width < (high - low) / 2000
        if picture.exposure is not None:
            points, gather = _over_bins(points, gather, picture.radial)
        used = np.unique(gather.indices)
        points, gather = points[used], gather[:, used]
        binned = len(points) != gather.shape[0]
        # No polynomial follows what a solver's grid does to an atom's density.
        if sharp and (not binned or (picture.radial and exposure is None and len(points) < 8192)):
            inside = (points >= low) & (points <= high)
            axes.append(points[inside])
            whole = inside.all() and not binned
            matrices.append(None if whole else gather[:, np.flatnonzero(inside)])
            continue
        n_fine = min(round(_OVERSAMPLING * n_nodes), _MAX_NODES[len(domain) - 1])
        line = Line(low, high, n_fine, (True, True), even=not picture.radial)
        matrix = np.zeros((gather.shape[0], n_fine))
        for block in np.array_split(np.arange(len(points)), len(points) // 4096 + 1):
            if sharp:
                rows = line.interpolation(points[block])
            else:
                rows = _blurred(points[block], line, width, picture.radial)
            matrix += gather[:, block] @ rows
        axes.append(line.nodes)
        matrices.append(matrix)
    return Camera(tuple(axes), tuple(matrices), exposure)


def _over_bins(
    centres: Array, gather: sparse.csr_array, radial: bool
) -> tuple[Array, sparse.csr_array]:
    """Two-point Gauss quadrature over each bin."""
    edges = np.maximum(cell_edges(centres), 0 if radial else -np.inf)
    points = edges[:-1, None] + np.diff(edges)[:, None] * (1 + np.array([-1, 1]) / np.sqrt(3)) / 2
    weights = np.diff(edges)[:, None] * points ** (2 * radial)
    split = sparse.csr_array(sparse.kron(gather, np.ones((1, 2))) * weights.ravel())
    return points.ravel(), sparse.csr_array(split / split.sum(axis=1)[:, None])


def _blurred(points: Array, line: Line, width: float, radial: bool) -> Array:
    n_cells = max(2 * line.n, int(3 * (line.high - line.low) / width))
    step = (line.high - line.low) / n_cells
    sources = line.low + step * (np.arange(n_cells) + 0.5)
    kernel = np.exp(-((points[:, None] - sources) ** 2) / (2 * width**2))
    if radial:
        radii = np.maximum(points, 1e-6 * width)[:, None]
        kernel *= -np.expm1(-2 * radii * sources / width**2) * sources / radii
    return kernel * (step / np.sqrt(2 * np.pi) / width) @ line.interpolation(sources)
