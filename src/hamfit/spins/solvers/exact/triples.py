"""The matrix elements of third-order tunnelling."""

from functools import lru_cache
from itertools import permutations

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins import tip_field
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Triples, Window
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.solvers.exact.levels import Blocks
from hamfit.spins.solvers.exact.product import ProductBasis
from hamfit.spins.solvers.exact.solver import MAX_STATES, THERMAL_REACH, ordered_from
from hamfit.spins.solvers.exact.transitions import Transitions, lanczos_steps
from hamfit.spins.solvers.krylov import adjoint

# S^z, S^+ and S^−, by twice the change of S^z that they make.
_CHANGES = (0, 2, -2)


def triples(hamiltonian: Hamiltonian, window: Window) -> list[Triples]:
    """Y_fm = p_i Im[⟨i|S|f⟩ · (⟨f|S|m⟩ × ⟨m|S|i⟩)] / 3 at every site."""
    return tip_field.third_order(lambda x: _triples(x, window), hamiltonian)


def _triples(hamiltonian: Hamiltonian, window: Window) -> list[Triples]:
    basis, coefficients = _basis(hamiltonian.spins, hamiltonian.terms), hamiltonian.coefficients
    if (states := basis.size(basis.labels[0])) > MAX_STATES:
        raise HamfitError(
            f"Third-order tunnelling would need {states:,.3g} states for this model and takes "
            f"{MAX_STATES:,}: a Heisenberg chain of 19 spins 1/2."
        )
    found = []
    blocks, kt = Blocks(basis, coefficients), BOLTZMANN * window.temperature
    steps = lanczos_steps(basis, blocks.scale / max(window.resolution, 1e-300))
    for levels in blocks.occupied(kt, THERMAL_REACH, ordered_from(hamiltonian, basis)):
        label = levels.label
        reached = {x: Transitions(blocks, levels, x, steps).finals() for x in basis.targets(label)}

        def elements(bra: Array, change: int, at: int, ket: Array) -> Array:
            return np.array([adjoint(bra) @ (s @ ket) for s in basis.components(at, change)])

        for first, second, third in permutations(_CHANGES):
            middle = basis.moved(label, first)
            final = basis.moved(middle, second)
            if middle not in reached or final not in reached:
                continue
            (middle_energies, m), (final_energies, f) = reached[middle], reached[final]
            there, across = (
                elements(m, first, label, levels.vectors),
                elements(f, second, middle, m),
            )
            back = elements(f, -third, label, levels.vectors).conj()
            is_cyclic = _CHANGES[(_CHANGES.index(third) + 1) % 3] == second
            for i, (energy, share) in enumerate(
                zip(levels.energies, levels.populations, strict=True)
            ):
                product = back[:, :, i, None] * across * there[:, None, :, i]
                strengths = product.real * (share / 6 if is_cyclic else -share / 6)
                found.append(Triples(final_energies - energy, middle_energies - energy, strengths))
    return found


@lru_cache(maxsize=2)
def _basis(spins: tuple[float, ...], terms: tuple[Term, ...]) -> ProductBasis:
    return ProductBasis(spins, terms, all_components=True)
