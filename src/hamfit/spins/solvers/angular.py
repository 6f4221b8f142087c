"""The algebra of angular momentum. All arguments are doubled spins."""

from fractions import Fraction
from functools import cache
from math import factorial, prod, sqrt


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
