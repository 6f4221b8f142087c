"""The couplings of many chains together: how much they truly differ, beyond their errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.result import FittedModel

# The shares of the true variance that may be common to a chain's bonds, and the trial spreads in
# units of the scatter and the error together.
_COMMON, _SPREADS = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 1]), np.linspace(0, 5, 251)
# The drops in log likelihood at one standard deviation, and at 95%.
_ONE_ERROR, _TWO_ERRORS = 0.5, 1.92


@dataclass(frozen=True)
class Pooled:
    """In meV."""

    mean: Estimate
    spread: Estimate
    """The standard deviation of the true couplings."""
    spread_interval: tuple[float, float]
    """At 95%. If it starts at zero, the errors explain all of the scatter."""
    scatter: float
    """The standard deviation of the fitted couplings, which holds their errors too."""
    typical_error: float
    """Their root mean square error."""
    n_chains: int
    n_couplings: int

    def __str__(self) -> str:
        low, high = self.spread_interval
        spread = f"is {self.spread}" if low else f"is below {high:.2g} meV (95%), and may be zero"
        return (
            f"{self.n_couplings} couplings of {self.n_chains} chains: their mean is {self.mean}. "
            f"They scatter by {self.scatter:.2g} meV, with errors of {self.typical_error:.2g} meV. "
            f"Their true spread {spread}."
        )


def fitted_couplings(result: FittedModel) -> tuple[Array, Array]:
    """The values and covariance of its free couplings. A J that bonds share counts once."""
    from hamfit.spins.solvers.propagation import incidence_of

    at = [n for n, label in enumerate(result.labels) if label.split()[0] == "J"]
    bonds = incidence_of(result.model, result.labels)["J"][:, at].argmax(axis=0) if at else []
    return np.take(result.couplings.value, bonds), result.covariance[np.ix_(at, at)]


def pooled(chains: Sequence[tuple[Array, Array]]) -> Pooled:
    """Restricted maximum likelihood, for J ~ N(mean, C + spread² [(1 − ρ) 1 + ρ uuᵀ]).

    C is a chain's own covariance, u is all ones, and ρ is the share that its bonds have in common.
    """
    values = np.concatenate([x for x, _ in chains])
    error = np.sqrt(np.concatenate([np.diag(x) for _, x in chains]).mean())
    scatter, centre = values.std(ddof=1), values.mean()
    spreads = _SPREADS * np.hypot(scatter, error / np.sqrt(len(chains)))
    own, common = (np.outer(spreads**2, share) for share in (1 - _COMMON, _COMMON))
    log_determinant, products = 0, np.zeros((*own.shape, 2, 2))
    for couplings, covariance in chains:
        variances, axes = np.linalg.eigh(covariance)
        variances = variances.clip(1e-12 * error**2) + own[..., None]
        vectors = np.array([np.ones(len(couplings)), couplings - centre]) @ axes
        plain = vectors / variances[..., None, :] @ vectors.T
        # The common part has rank one, so Sherman and Morrison's formula adds it.
        factor = 1 + common * plain[..., 0, 0]
        products += plain - (common / factor)[..., None, None] * plain[..., :1] * plain[..., :1, :]
        log_determinant += np.log(variances).sum(axis=-1) + np.log(factor)
    precision, pull, square = products[..., 0, 0], products[..., 0, 1], products[..., 1, 1]
    costs = (log_determinant + np.log(precision) + square - pull**2 / precision) / 2
    best, profile = np.unravel_index(costs.argmin(), costs.shape), costs.min(axis=1) - costs.min()
    near, far = (spreads[profile <= drop] for drop in (_ONE_ERROR, _TWO_ERRORS))
    # With few chains the spread is uncertain, and the mean's error must allow for that.
    variance = np.average(1 / precision, weights=np.exp(costs.min() - costs))
    return Pooled(
        Estimate(centre + (pull / precision)[best], variance**0.5, "meV"),
        Estimate(spreads[best[0]], (np.ptp(near) + spreads[1]) / 2, "meV"),
        (float(far[0]), float(far[-1] + spreads[1] / 2)),
        float(scatter),
        float(error),
        len(chains),
        len(values),
    )
