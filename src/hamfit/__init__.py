"""Learn a quantum Hamiltonian from a measurement, and know how well it is known."""

import lazy_loader

__version__ = "0.3.0"

# The names of __init__.pyi load on first use, so `hamfit --help` pays for neither SciPy nor JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
