"""Exact spectra by diagonalisation, with derivatives by every coefficient."""

from hamfit.spins.solvers.exact.solver import refusal, size, solve

__all__ = ["refusal", "size", "solve"]
