"""The exact and the matrix-product solver, and the choice between them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["exact", "mps"])
