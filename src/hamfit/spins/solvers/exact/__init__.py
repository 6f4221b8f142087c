"""Exact spectra by diagonalisation, with derivatives by every coefficient."""

from hamfit.spins.solvers.exact.observables import observables
from hamfit.spins.solvers.exact.small import eigenstates
from hamfit.spins.solvers.exact.solver import refusal, size, solve

__all__ = ["eigenstates", "observables", "refusal", "size", "solve"]
