"""The lowest levels, dark ones included, and the ground state's correlations."""

from math import prod

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Hamiltonian, site_matrix
from hamfit.spins.solvers.exact.levels import DIRECT_UP_TO, Blocks, OccupiedLevels
from hamfit.spins.solvers.exact.product import ProductBasis
from hamfit.spins.solvers.exact.sectors import DENSE_UP_TO, Basis
from hamfit.spins.solvers.exact.solver import basis_for, ordered_from
from hamfit.spins.solvers.exact.transitions import Response
from hamfit.spins.solvers.krylov import adjoint
from hamfit.spins.solvers.observables import Jet, Multiplet, Observables, entropy, string_operators
from hamfit.spins.solvers.symmetry import invariance

# The levels taken from a sector too large to list whole: where LAPACK finds them, and beyond.
_DIRECT_LEVELS, _LANCZOS_LEVELS = 16, 5
_SAME_SZ = 1e-4


def observables(hamiltonian: Hamiltonian, along: Array) -> Observables:
    basis = basis_for(hamiltonian.spins, hamiltonian.terms)
    if isinstance(basis, ProductBasis):
        basis = ProductBasis(hamiltonian.spins, hamiltonian.terms, all_components=True)
    blocks, ordered = Blocks(basis, hamiltonian.coefficients), ordered_from(hamiltonian, basis)
    ground = blocks.occupied(0.0, 0.0, ordered)
    # State × jet × member.
    jets = [np.hstack([x.vectors[:, None], Response(blocks, x, along).drift]) for x in ground]
    correlations = sum(_correlations(basis, x, jet) for x, jet in zip(ground, jets, strict=True))
    state = _most_polarised(basis, ground[-1].label, jets[-1])
    moments = np.zeros((1 + len(along), hamiltonian.n_sites, 3))
    axial, isotropic, _ = invariance(hamiltonian.spins, hamiltonian.terms)
    for axis in range(3) if not axial else [2] if ground[-1].label or not isotropic else []:
        for n, spin in enumerate(hamiltonian.spins):
            moments[:, n, axis] = _expected(state, {n: site_matrix(spin, "xyz"[axis])})
    string = string_operators(hamiltonian.spins)
    return Observables(
        _multiplets(blocks, ground, along, ordered),
        not isinstance(basis, ProductBasis),
        100 * blocks.tolerance,
        np.asarray(correlations),
        moments,
        _entanglement(state),
        _expected(state, string) if string else None,
    )


def _multiplets(
    blocks: Blocks, ground: list[OccupiedLevels], along: Array, ordered: float
) -> list[Multiplet]:
    """Every level below the lowest one that some sector had to leave out."""
    basis, floor, reach = blocks.basis, min(x.energies[0] for x in ground), np.inf
    found = {}
    for label in basis.labels:
        size = basis.size(label)
        most = _DIRECT_LEVELS if size <= DIRECT_UP_TO else _LANCZOS_LEVELS
        most = DENSE_UP_TO + 1 if size <= DENSE_UP_TO else most
        most += sum(len(x.energies) for x in ground if x.label == label)
        energies, _ = found[label] = blocks.lowest(label, reach, floor, most)
        if len(energies) == most:
            reach = energies[-1] - floor - 200 * blocks.tolerance
        elif not len(energies) and label >= ordered:
            break
    # Tunnelling also reaches the mirror images of sectors, which count with those.
    for label in {t for x in ground for t in basis.targets(x.label) if t not in basis.labels}:
        found[label] = blocks.lowest(label, reach, floor, len(found[-label][0]) + 1)

    def shifts(label: int, vectors: Array) -> Array:
        return np.vecdot(vectors.T, basis.sector(label).apply(along, vectors).mT).real

    lifted = sum(shifts(x.label, x.vectors) @ x.populations for x in ground)
    has_label = not isinstance(basis, ProductBasis) or basis.conserves_sz
    multiplets = []
    for label, (energies, vectors) in found.items():
        if not (count := np.count_nonzero(energies <= floor + reach)):
            continue
        vectors, weights = vectors[:, :count], np.zeros((count, len(basis.spins)))
        for x in ground:
            if label in basis.targets(x.label):
                probed = np.tensordot(adjoint(vectors), basis.probe(x.label, label, x.vectors), 1)
                weights += (np.abs(probed) ** 2).sum(axis=2) @ x.populations
        jets = np.column_stack([energies[:count] - floor, shifts(label, vectors).T - lifted])
        copies = basis.multiplicity(label) if label in basis.labels else 0
        name = (label if copies else -label) if has_label else None
        multiplets += [Multiplet(x, name, copies, w) for x, w in zip(jets, weights, strict=True)]
    return multiplets


def _correlations(basis: Basis, levels: OccupiedLevels, jet: Array) -> Jet:
    """⟨S_i·S_j⟩ is the overlap of the states that tunnelling makes at the two sites."""
    half = np.zeros((jet.shape[1], len(basis.spins), len(basis.spins)))
    for target in basis.targets(levels.label):
        probed = basis.probe(levels.label, target, jet.reshape(len(jet), -1))
        probed = probed.reshape(*probed.shape[:3], *jet.shape[1:])
        bras = probed[:, :, :, 0].conj() * levels.populations
        half += 3 * np.tensordot(probed, bras, ((0, 2, 4), (0, 2, 3))).real.swapaxes(0, 1)
    half[0] /= 2
    return half + half.swapaxes(1, 2)


def _most_polarised(basis: Basis, label: int, jet: Array) -> Array:
    """The even mixture of the ground level's members of largest S^z, as a slight field leaves it.

    There is an axis for each site, one for the members, and then the jet's.
    """
    members = basis.expand(label, jet.reshape(len(jet), -1)).reshape(-1, *jet.shape[1:])
    sz = np.zeros(())
    for spin in basis.spins:
        sz = np.add.outer(sz, np.diag(site_matrix(spin, "z")))
    sizes, axes = np.linalg.eigh((adjoint(members[:, 0]) * sz.ravel()) @ members[:, 0])
    best = axes[:, sizes > sizes[-1] - _SAME_SZ]
    return (members @ best).mT.reshape(*sz.shape, best.shape[1], -1) / best.shape[1] ** 0.5


def _expected(state: Array, operators: dict[int, Array]) -> Jet:
    image = state[..., 0]
    for site, operator in operators.items():
        image = operator @ image.reshape(prod(state.shape[:site]), len(operator), -1)
    jet = _overlaps(image, state)
    return np.append(jet[0], 2 * jet[1:])


def _entanglement(state: Array) -> Jet:
    jets = np.zeros((state.shape[-1], state.ndim - 3))
    for bond in range(state.ndim - 3):
        matrix = state[..., 0].reshape(prod(state.shape[: bond + 1]), -1)
        smaller = matrix.T if (is_tall := len(matrix) > matrix.shape[1]) else matrix
        value, axes, surprises = entropy(smaller @ adjoint(smaller))
        image = (axes * surprises) @ (adjoint(axes) @ smaller)
        jets[:, bond] = value, *2 * _overlaps(image.T if is_tall else image, state)[1:]
    return jets


def _overlaps(image: Array, state: Array) -> Array:
    bra, kets = image.ravel().conj(), state.reshape(image.size, -1)
    return (bra @ kets).real if np.iscomplexobj(kets) else bra.real @ kets
