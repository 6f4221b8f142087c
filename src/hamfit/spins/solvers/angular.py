"""The algebra of angular momentum. Whole numbers are doubled spins."""

from fractions import Fraction
from functools import cache
from math import factorial, prod, sqrt

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import site_matrix, term_matrix


def couple(first: int, second: int) -> range:
    return range(abs(first - second), first + second + 1, 2)


@cache
def six_j(a: int, b: int, c: int, d: int, e: int, f: int) -> float:
    """Racah's formula, in exact arithmetic since its terms cancel at large spin."""
    triads = ((a, b, c), (a, e, f), (d, b, f), (d, e, c))
    if any(z not in couple(x, y) for x, y, z in triads):
        return 0.0
    lower = [sum(triad) // 2 for triad in triads]
    upper = [(a + b + d + e) // 2, (b + c + e + f) // 2, (a + c + d + f) // 2]
    series = sum(
        Fraction(
            (-1) ** z * factorial(z + 1),
            prod(factorial(z - n) for n in lower) * prod(factorial(n - z) for n in upper),
        )
        for z in range(max(lower), min(upper) + 1)
    )
    triangles = prod(
        Fraction(prod(factorial(half - x) for x in triad), factorial(half + 1))
        for half, triad in zip(lower, triads, strict=True)
    )
    return sqrt(series**2 * triangles) * (1 if series > 0 else -1)


@cache
def pair_energies(operator: str, spins: tuple[float, ...]) -> Array:
    """A two-site operator's mean value in each multiplet of the pair, from the lowest spin up."""
    totals = couple(*(round(2 * spin) for spin in spins))
    states = np.linalg.eigh(term_matrix("exchange", spins))[1]
    diagonal = np.diag(states.conj().T @ term_matrix(operator, spins) @ states).real
    multiplets = np.split(diagonal, np.cumsum([total + 1 for total in totals])[:-1])
    return np.array([values.mean() for values in multiplets])


@cache
def clebsch_gordan(first: int, second: int, total: int) -> Array:
    """⟨m₁ m₂|M⟩ on three axes, each from its largest m down."""
    raising = [site_matrix(spin / 2, "+") for spin in (first, second, total)]
    both = np.kron(raising[0], np.eye(second + 1)) + np.kron(np.eye(first + 1), raising[1])
    # The member with the largest M is what raising annihilates, and lowering gives the rest.
    down = np.add.outer(np.arange(first + 1), np.arange(second + 1)).ravel()
    places = np.flatnonzero(down == (first + second - total) // 2)
    top = np.linalg.svd(both[:, places])[2][-1]
    members = np.zeros((total + 1, len(both)))
    members[0, places] = top * np.sign(top[0])
    for step in range(total):
        members[step + 1] = members[step] @ both / raising[2][step, step + 1]
    return members.T.reshape(first + 1, second + 1, total + 1)
