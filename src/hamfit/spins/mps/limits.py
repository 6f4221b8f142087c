"""What the solver takes on."""

import numpy as np

from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.mps.spectrum import Ground

MAX_SITES = 100
MAX_CROSSING = 4
_MAX_BASIS_BYTES = 1e9
_MAX_LANCZOS_VECTORS = 5000


def refusal(hamiltonian: Hamiltonian, window: Window) -> str | None:
    """Why the model is beyond this solver, or None. One that passes may yet fail to converge."""
    n_sites = hamiltonian.n_sites
    if not 2 <= n_sites <= MAX_SITES:
        return f"The MPS solver takes 2 to {MAX_SITES} sites, and this model has {n_sites}."
    return None


def affordable(ground: Ground, steps: int, growth: float = 1.0) -> bool:
    """Whether the Lanczos basis would fit in memory, in a tangent space `growth` times larger."""
    space = ground.space(ground.operators[0].symmetry.probes[0].charge)
    vectors = min(steps * len(ground.operators), growth * space.size)
    size = growth * space.size * vectors * np.dtype(space.dtype).itemsize
    return vectors <= _MAX_LANCZOS_VECTORS and size <= _MAX_BASIS_BYTES
