"""The unknowns as numbers of order one, and their prior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.model.unknowns import Unknowns

# The bonds of one sample are alike, to a degree that the data decide: the spread of log J lies
# in this range. Heavy tails leave a weak link free, and alternation has a spread of its own.
_SPREADS = np.geomspace(0.05, 1.0, 25)
_TAIL = 4
_FIRST_SPREAD = 0.35
# The log evidence that a ferromagnetic bond must bring, where no start gave it that sign.
_REVERSAL = 6.0
_SQUARED = ("E", "DMx", "DMy", "DMz", "theta")


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Couplings count by their logarithm, and other energies in units of `scale`."""

    unknowns: Unknowns
    scale: float
    signs: Array
    precision: Array
    """Of the Gaussian prior, which is centred on zero."""

    @classmethod
    def around(cls, unknowns: Unknowns, scale: float, values: Array) -> "Coordinates":
        patterns = _patterns(unknowns)
        covariance = _covariance(unknowns, patterns, np.full(patterns.shape[1], _FIRST_SPREAD**2))
        return cls(unknowns, scale, np.where(values < 0, -1.0, 1.0), np.linalg.inv(covariance))

    def of(self, values: Array) -> Array:
        scaled = (values - self.unknowns.neutral) / self.units
        return np.where(self.unknowns.is_coupling, np.log(np.abs(scaled) + 1e-6), scaled)

    def values(self, x: Array) -> Array:
        scaled = np.where(self.unknowns.is_coupling, self.signs * np.exp(x), x)
        return self.unknowns.neutral + self.units * scaled

    def rates(self, x: Array) -> Array:
        return np.where(self.unknowns.is_coupling, self.values(x), self.units)

    @cached_property
    def max_step(self) -> Array:
        return np.where(self.unknowns.is_coupling, 0.4, 0.1)

    @cached_property
    def units(self) -> Array:
        return self.unknowns.units(self.scale)

    def bend(self, x: Array, gradient: Array) -> Array:
        """The curvature that Gauss-Newton misses where a term enters by its square.

        Without it a descent overshoots that term's zero again and again, and stalls.
        """
        squared = np.isin(self.unknowns.names, _SQUARED) & (gradient * x > 0)
        return np.diag(squared * np.abs(gradient) / np.maximum(np.abs(x), 1e-3))

    @property
    def surprise(self) -> float:
        signs = self.signs[self.unknowns.is_coupling & np.isnan(self.unknowns.given)]
        return _REVERSAL * min(np.sum(signs < 0), 1 + np.sum(signs > 0))

    def learnt(self, information: Array, pull: Array) -> tuple["Coordinates", float]:
        """With the couplings' spread learnt, and the gain in log evidence over a unit prior."""
        patterns, identity = _patterns(self.unknowns), np.eye(len(pull))

        def log_evidence(covariance: Array) -> Array:
            mixed = identity + covariance @ information
            mean = np.linalg.solve(mixed, covariance @ pull[:, None])[..., 0]
            return 0.5 * (mean @ pull - np.linalg.slogdet(mixed)[1])

        tails = np.ones(patterns.shape[1])
        for _ in range(4):
            trials = _covariance(self.unknowns, patterns, tails * _SPREADS[:, None, None] ** 2)
            evidences = log_evidence(trials)
            variance = np.average(_SPREADS, weights=np.exp(evidences - evidences.max())) ** 2
            variances = tails * variance
            covariance = _covariance(self.unknowns, patterns, variances)
            response = (patterns * variances).T @ np.linalg.inv(identity + information @ covariance)
            uncertainty = variances - np.diag(response @ information @ patterns) * variances
            tails = (_TAIL + ((response @ pull) ** 2 + uncertainty) / variance) / (_TAIL + 1)
        gain = float(log_evidence(covariance) - log_evidence(identity)) - self.surprise
        return replace(self, precision=np.linalg.inv(covariance)), gain


def _patterns(unknowns: Unknowns) -> Array:
    """Unknown × way for couplings to differ: each on its own, and all by alternation."""
    own = np.eye(len(unknowns))[:, unknowns.is_coupling]
    parity = np.array([(-1.0) ** unknown.indices[0] for unknown in unknowns.each])
    return np.column_stack([own, parity * unknowns.is_coupling])


def _covariance(unknowns: Unknowns, patterns: Array, variances: Array) -> Array:
    common = np.outer(unknowns.is_coupling, unknowns.is_coupling) + np.diag(~unknowns.is_coupling)
    return common + (patterns * variances) @ patterns.T
