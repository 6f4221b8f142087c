"""What the solver takes on."""

import numpy as np

from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.space import Space
from hamfit.spins.solvers.symmetry import crossings, invariance

MAX_SITES = 100
MAX_CROSSING = 6
MAX_SHARPNESS = 2000
MAX_LOAD = 5000
"""Σ (2S + 1)², times the couplings across a bond, times 4 if S^z is not conserved."""
_MAX_BASIS_BYTES = 1e9
_MAX_LANCZOS_VECTORS = 5000


def refusal(hamiltonian: Hamiltonian, window: Window) -> str | None:
    """Why the model is beyond this solver, or None. One that passes may yet fail to converge."""
    n_sites = hamiltonian.n_sites
    if not 2 <= n_sites <= MAX_SITES:
        return f"The MPS solver takes 2 to {MAX_SITES} sites, and this model has {n_sites}."
    if window.max_energy > MAX_SHARPNESS * window.resolution:
        return (
            f"The MPS solver cannot resolve {window.resolution:.2g} meV over "
            f"{window.max_energy:.3g} mV. It needs a width or a temperature that broadens each "
            f"level by at least {window.max_energy / MAX_SHARPNESS:.2g} meV."
        )
    crossing = crossings(hamiltonian)
    if max(crossing) > MAX_CROSSING:
        n = int(np.argmax(crossing)) + 1
        return (
            f"Of these {n_sites} sites, {max(crossing)} up to site {n} are coupled to sites beyond "
            f"it, and the MPS solver takes {MAX_CROSSING}: a chain or ring with up to third "
            "neighbours, or a ladder numbered rung by rung. Number the sites so that coupled ones "
            "are close."
        )
    tilted = not invariance(hamiltonian.spins, hamiltonian.terms).axial
    states = sum(round(2 * spin + 1) ** 2 for spin in hamiltonian.spins)
    if (load := states * max(crossing) * (4 if tilted else 1)) > MAX_LOAD:
        return (
            f"These {n_sites} sites are a load of {load:,} for the MPS solver, which takes "
            f"{MAX_LOAD:,}: about {n_sites * MAX_LOAD // load} such sites. Smaller spins, shorter "
            "couplings and symmetry about z all lighten it."
        )
    return None


def most_steps(space: Space, growth: float = 1.0) -> int:
    """The Lanczos steps whose basis would fit in memory, in a space `growth` times larger."""
    size = growth * space.size
    vectors = min(_MAX_LANCZOS_VECTORS, _MAX_BASIS_BYTES / (size * np.dtype(space.dtype).itemsize))
    # A space that fits whole is exhausted within as many steps as it has dimensions.
    return int(vectors if size <= vectors else vectors // len(space.left))


def affordable(ground: Ground, steps: int, growth: float = 1.0) -> bool:
    return steps <= most_steps(ground.space(ground.symmetry.probes[0].charge), growth)
