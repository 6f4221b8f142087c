"""Potentials from wave functions, Wigner functions and films."""
