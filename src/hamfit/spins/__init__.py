"""Spin Hamiltonians, their spectra, and fits to tunnelling data."""
