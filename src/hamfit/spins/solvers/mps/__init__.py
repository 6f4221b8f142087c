"""Spectra of long chains, by Lanczos in the tangent space of a matrix product state."""

from hamfit.spins.solvers.mps.limits import refusal
from hamfit.spins.solvers.mps.observables import observables
from hamfit.spins.solvers.mps.solver import ROUGH, SAFETY, TOLERANCE, WarmStart, solve

__all__ = ["ROUGH", "SAFETY", "TOLERANCE", "WarmStart", "observables", "refusal", "solve"]
