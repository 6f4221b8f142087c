"""Cubic B-splines that cover only a part of a grid."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import factorial, prod

import numpy as np
import scipy
from scipy import sparse

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, transform

ORDER = 4
"""Of the derivatives that count as roughness. Third ones would flatten a ring's cross-section."""


@dataclass(frozen=True)
class Splines:
    """Those on evenly spaced knots that reach a point of `mask`."""

    axes: Axes
    mask: Array
    spacings: Array
    """Of the knots along each axis."""

    def factors(self, axes: Axes) -> list[sparse.csr_array]:
        """Per axis, points × splines."""
        found = []
        for points, own, step in zip(axes, self.axes, self.spacings, strict=True):
            knots = own[0] + step * np.arange(-3, np.ptp(own) // step + 5)
            found.append(
                scipy.interpolate.BSpline.design_matrix(np.clip(points, own[0], own[-1]), knots, 3)
            )
        return found

    @cached_property
    def used(self) -> Array:
        return transform([factor.T for factor in self.factors(self.axes)], 1.0 * self.mask) > 0

    @property
    def size(self) -> int:
        return int(self.used.sum())

    @cached_property
    def design(self) -> sparse.csr_array:
        """The points of the mask × the splines."""
        return kron(self.factors(self.axes))[self.mask.ravel()][:, self.used.ravel()]

    def combine(self, axes: Axes, coefficients: Array) -> Array:
        every = np.zeros(self.used.shape)
        every[self.used] = coefficients
        return transform(self.factors(axes), every)

    def sums(self, axes: Axes, weights: Array) -> Array:
        """The transpose of `combine`."""
        return transform([factor.T for factor in self.factors(axes)], weights)[self.used]

    @cached_property
    def roughness(self) -> Array:
        """The sum of squared derivatives of that order, as a quadratic form."""
        total = sparse.csr_array((self.size, self.size))
        for orders in product(range(ORDER + 1), repeat=len(self.axes)):
            if sum(orders) == ORDER:
                pairs = zip(self.used.shape, orders, strict=True)
                rows = kron([sparse.csr_array(np.diff(np.eye(n), k, axis=0)) for n, k in pairs])
                rows = rows[abs(rows) @ ~self.used.ravel() == 0][:, self.used.ravel()]
                total += rows.T @ rows / prod(map(factorial, orders))
        return total.toarray()


def kron(factors: list[sparse.csr_array]) -> sparse.csr_array:
    return sparse.csr_array(reduce(lambda a, b: sparse.kron(a, b, "csr"), factors))
