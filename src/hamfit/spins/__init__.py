"""Spin Hamiltonians, their spectra, and fits to tunnelling data."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"solvers": ["mps"]})
