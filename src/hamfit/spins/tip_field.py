"""A magnetic tip's field moves with it, so each site's spectrum has a Hamiltonian of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations, Slopes, Triples
from hamfit.spins.hamiltonian import Hamiltonian


def excitations(solve: Callable[[Hamiltonian], Excitations], whole: Hamiltonian) -> Excitations:
    """Every site's steps while the tip stands over it. The gap is that under the first."""
    if not whole.feels_tip:
        return solve(whole)
    parts = [(solve(one), acting, row) for one, acting, row in _under_each_site(whole)]

    def slopes(along: Array | None = None) -> Slopes:
        each = [(found.slopes(), acting[:, None, None] * row) for found, acting, row in parts]
        weights = np.concatenate([x.weights * kept for x, kept in each], axis=-1)
        shifts = np.concatenate([x.shifts * kept for x, kept in each], axis=-1)
        return Slopes(weights, shifts, each[0][0].gap * parts[0][1]).along(along)

    energies = np.concatenate([found.energies for found, _, _ in parts])
    weights = np.hstack([found.weights * row for found, _, row in parts])
    return replace(parts[0][0], energies=energies, weights=weights, slopes=slopes)


def third_order(solve: Callable[[Hamiltonian], list[Triples]], whole: Hamiltonian) -> list[Triples]:
    if not whole.feels_tip:
        return solve(whole)
    return [
        replace(part, strengths=part.strengths * row[..., None])
        for one, _, row in _under_each_site(whole)
        for part in solve(one)
    ]


def _under_each_site(whole: Hamiltonian) -> Iterator[tuple[Hamiltonian, Array, Array]]:
    """The Hamiltonian, which of its terms act, and a column that picks the site's row."""
    for site, row in enumerate(np.eye(whole.n_sites)):
        acting = np.array([term.acts_under(site) for term in whole.terms])
        yield replace(whole, coefficients=whole.coefficients * acting), acting, row[:, None]
