"""Exact spectra by diagonalisation, with derivatives by every coefficient."""

from hamfit.spins.exact.solver import refusal, size, solve

__all__ = ["refusal", "size", "solve"]
