"""From a fitted model and its covariance to its levels and ground state, with errors."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.model.chain import Chain
from hamfit.spins.solvers.choice import EXACT_FIT_UP_TO, Solver
from hamfit.spins.solvers.observables import Jet, Multiplet, Observables
from hamfit.spins.solvers.symmetry import invariance
from hamfit.spins.states import Level, States

_NUDGE = 1e-4


def states_of(
    model: Chain,
    labels: Sequence[str] = (),
    covariance: Array | None = None,
    *,
    incidence: dict[str, Array] | None = None,
    solver: Solver | None = None,
) -> States:
    """The states of `model`, whose parameters `labels` have the `covariance`, with no tip near.

    `incidence` may say which places each of them fills, as `Unknowns.incidence` does. `solver` is
    the fit's own, which holds a long chain's ground state.

    >>> singlet, triplet = states_of(Chain(2, 38), ["J"], np.array([[0.25]])).levels
    >>> triplet.total_spin, round(triplet.energy_mev, 6), round(triplet.error_mev, 6)
    (1.0, 38.0, 0.5)
    """
    whole = model.hamiltonian()
    along, is_known = np.zeros((1, len(whole.terms))), True
    if covariance is not None and covariance.size:
        # Rows that are independent and one error long, so that errors add in squares.
        variances, axes = np.linalg.eigh(np.nan_to_num(covariance, posinf=0))
        directions = _directions(model, incidence or incidence_of(model, labels))
        along = (axes * np.sqrt(np.maximum(variances, 0))).T @ directions
        is_known = bool(np.isfinite(covariance).all())
    # Terms that vanish would hide a symmetry, and its quantum numbers.
    kept = np.array([not x.from_tip for x in whole.terms]) & (whole.coefficients != 0)
    if kept.any():
        terms = tuple(compress(whole.terms, kept))
        hamiltonian, along = (
            Hamiltonian(whole.spins, terms, whole.coefficients[kept]),
            along[:, kept],
        )
    else:  # Free spins. The solver needs one term, and a field's would hide Kramers pairs.
        hamiltonian = Hamiltonian(whole.spins, (Term("axial", (0,)),), np.zeros(1))
        along = np.zeros((1, 1))
    solver = solver or Solver(hamiltonian, Window(1.0, 1.0), "auto", EXACT_FIT_UP_TO)
    found = solver.observables(hamiltonian, along)

    def estimate(jet: Jet) -> Estimate:
        return Estimate(jet[0], np.linalg.norm(jet[1:], axis=0) * (1 if is_known else np.nan))

    isotropic, levels = invariance(hamiltonian.spins, hamiltonian.terms).isotropic, []
    for group in _groups(found, across_sectors=isotropic and not found.by_total_spin):
        energy = estimate(np.mean([x.energy for x in group], axis=0))
        if energy.value < found.tolerance:
            energy = Estimate(0.0, 0.0)
        degeneracy, label = sum(x.degeneracy for x in group), group[-1].label
        spin = None if label is None else label / 2
        total, sz = (spin, None) if isotropic else (None, spin)
        weights = np.sum([x.weights for x in group], axis=0)
        levels.append(
            Level(float(energy.value), float(energy.error), degeneracy, total, sz, weights)
        )
    bonds, is_line = found.correlations.diagonal(1, 1, 2), model.shape != "cluster"
    return States(
        tuple(levels),
        solver.is_exact,
        estimate(found.correlations),
        estimate(found.moments),
        estimate(found.entanglement),
        estimate(bonds[:, 1::2].mean(axis=1) - bonds[:, ::2].mean(axis=1))
        if is_line and model.n_sites > 2
        else None,
        estimate(found.string_order) if is_line and found.string_order is not None else None,
    )


def _groups(found: Observables, across_sectors: bool) -> list[list[Multiplet]]:
    """Multiplets of one energy, and of one label unless `across_sectors`."""
    rising = sorted(found.multiplets, key=lambda x: x.energy[0])
    ranks = np.cumsum(np.diff([x.energy[0] for x in rising], prepend=-np.inf) > found.tolerance)
    groups: dict[tuple[int, int | None], list[Multiplet]] = {}
    for rank, x in sorted(zip(ranks, rising, strict=True), key=lambda x: (x[0], x[1].label or 0)):
        groups.setdefault((rank, None if across_sectors else x.label), []).append(x)
    return list(groups.values())


def _directions(model: Chain, incidence: dict[str, Array]) -> Array:
    """Parameter × term."""
    count = next(iter(incidence.values())).shape[1]

    def coefficients(nudge: float) -> Array:
        values = {
            name: np.tile(np.array(x, float), (count, 1)) for name, x in model.entries.items()
        }
        return model.coefficients(
            values | {k: values[k] + nudge * x.T for k, x in incidence.items()}
        )

    return (coefficients(_NUDGE) - coefficients(-_NUDGE)) / (2 * _NUDGE)


def incidence_of(model: Chain, labels: Sequence[str]) -> dict[str, Array]:
    """From labels such as "D", "J 1-2" and "J 1-2, 3-4, …"."""
    incidence: dict[str, Array] = {}
    for column, label in enumerate(labels):
        name, *listed = label.replace(",", "").split()
        places = ["-".join(map(str, place)) for place in model.places.get(name, ())]
        if not places or not set(listed) <= {*places, "…"}:
            raise HamfitError(f"The model has no parameter {label!r}.")
        filled = np.isin(places, listed or places)
        if "…" in listed:  # Places that share a parameter have the very same value.
            filled = np.equal(model.entries[name], model.entries[name][places.index(listed[0])])
        incidence.setdefault(name, np.zeros((len(places), len(labels))))[:, column] = filled
    return incidence
