"""How well couplings were predicted."""

import numpy as np

from hamfit.core.arrays import Array


def fidelity(predicted: Array, true: Array) -> float:
    """The absolute Pearson correlation, or zero where either side never varies."""
    first, second = (np.ravel(x) - np.mean(x) for x in (predicted, true))
    return float(abs(first @ second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def mean_error(predicted: Array, true: Array) -> float:
    return float(np.mean(np.abs(predicted - true)))


def error_scale(predicted: Array, true: Array, errors: Array) -> float:
    """The factor that puts 95% of the true values within two errors."""
    return float(np.quantile(np.abs(predicted - true) / errors, 0.95) / 2)


def summary(predicted: Array, true: Array, errors: Array) -> dict[str, float]:
    return {
        "mean_error_mev": mean_error(predicted, true),
        "fidelity": fidelity(predicted, true),
        "within_two_errors": float(np.mean(np.abs(predicted - true) <= 2 * errors)),
    }
