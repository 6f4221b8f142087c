"""Potentials from densities, wave functions and Wigner functions."""
