"""The spin model that users describe: sites, bonds, and parameters that are fixed or free."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from itertools import combinations, pairwise
from numbers import Integral
from typing import Any, Literal

import numpy as np

from hamfit.core.arguments import is_number, wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.hamiltonian import Hamiltonian, Term, chain_terms

MAX_SITES = 100

Value = float | Free | Sequence[float | Free] | Array
"""A number, `Free`, or one of either for each bond or site."""

UNITS = {
    **dict.fromkeys(("J", "J2", "J3", "DMx", "DMy", "DMz", "D", "E"), "meV"),
    **dict.fromkeys(("delta", "beta", "g"), ""),
}
NEUTRAL = dict.fromkeys(UNITS, 0.0) | {"delta": 1.0, "g": 2.0}
_EACH_ITS_OWN = Free()


class _Unstated(float):
    """A neutral value that stands because nobody gave one."""


_ZERO, _ONE, _TWO = map(_Unstated, range(3))


@dataclass(frozen=True, eq=False)
class Chain:
    """Spins on a chain, a ring or any list of bonds, with energies in meV.

    H = Σ_bonds J [S·S′ + (delta − 1) S^z S′^z + beta (S·S′)²] + DM·(S × S′)
      + Σ J2 S·S″ + Σ J3 S·S‴ + Σ_sites D S_z² + E (S_x² − S_y²) + g μ_B field·S

    J > 0 is antiferromagnetic, and a free J with a `start` keeps its sign. Second and third
    neighbours are two and three bonds apart. `field` is in tesla, along z unless it has three
    components. `bonds` holds pairs of sites, counted from 1.

    >>> Chain(4, J=[36, 41, 38]).bonds
    ((1, 2), (2, 3), (3, 4))
    """

    n_sites: int
    J: Value = _EACH_ITS_OWN
    _: KW_ONLY
    spin: float | Sequence[float] = 0.5
    ring: bool = False
    bonds: Sequence[Sequence[int]] = ()
    J2: Value = _ZERO
    J3: Value = _ZERO
    delta: Value = _ONE
    beta: Value = _ZERO
    DMx: Value = _ZERO
    DMy: Value = _ZERO
    DMz: Value = _ZERO
    D: Value = _ZERO
    E: Value = _ZERO
    g: Value = _TWO
    field: float | Sequence[float] = 0.0

    def __post_init__(self) -> None:
        if not _is_whole(self.n_sites) or not 1 <= self.n_sites <= MAX_SITES:
            raise HamfitError(f"n_sites is {self.n_sites!r}; a model has 1 to {MAX_SITES} sites.")
        if any(spin not in (0.5, 1, 1.5, 2, 2.5) for spin in self.spins):
            raise HamfitError(f"spin is {self.spin!r}; each must be 0.5, 1, 1.5, 2 or 2.5.")
        object.__setattr__(self, "bonds", self._checked_bonds())
        for name, places in self.places.items():
            given = getattr(self, name)
            if not places and name != "J" and _is_single(given) and given != NEUTRAL[name]:
                raise HamfitError(f"{name} is set, but the model has no pair of sites to carry it.")
        if not self._present:
            raise HamfitError(
                "The model has no terms: a chain needs at least 2 sites and a coupling, "
                "and a single spin needs D, E or a field."
            )

    @cached_property
    def spins(self) -> tuple[float, ...]:
        return tuple(_numbers("spin", _spread("spin", self.spin, self.n_sites, "site")))

    @cached_property
    def field_vector(self) -> Array:
        along_z = _is_single(self.field)
        components = _spread("field", (0, 0, self.field) if along_z else self.field, 3, "axis")
        return np.array(_numbers("field", components))

    @cached_property
    def places(self) -> dict[str, tuple[tuple[int, ...], ...]]:
        """For each parameter, the bonds or sites that carry it, counted from 1."""
        hops = np.eye(self.n_sites, dtype=int)
        for first, second in self.bonds:
            hops[first - 1, second - 1] = hops[second - 1, first - 1] = 1
        places = dict.fromkeys(UNITS, tuple(map(tuple, self.bonds)))
        for name, distance in (("J2", 2), ("J3", 3)):
            near, far = (np.linalg.matrix_power(hops, n) > 0 for n in (distance - 1, distance))
            pairs = np.argwhere(np.triu(far & ~near)) + 1
            places[name] = tuple(map(tuple, pairs.tolist()))
        sites = tuple((site,) for site in range(1, self.n_sites + 1))
        return places | dict.fromkeys(("D", "E", "g"), sites)

    @cached_property
    def entries(self) -> dict[str, list[Any]]:
        """For each parameter, a number or a `Free` at each of its places."""
        entries = {}
        for name, places in self.places.items():
            noun = "site" if name in ("D", "E", "g") else "bond"
            entries[name] = _spread(name, getattr(self, name), len(places), noun)
            _numbers(name, (entry for entry in entries[name] if not isinstance(entry, Free)))
        return entries

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(
            Term(operator, tuple(site - 1 for site in place))
            for operator, name in self._present
            for place in self.places[name]
        )

    @property
    def is_heisenberg_chain(self) -> bool:
        """Whether this is an open S = 1/2 chain with nothing but J."""
        return set(self.spins) == {0.5} and self.terms == chain_terms(self.n_sites)

    @property
    def is_plain_dimer(self) -> bool:
        """Two spins 1/2 with nothing but J, which show one step at |J| whichever sign it has."""
        return self.n_sites == 2 and self.is_heisenberg_chain

    @property
    def shape(self) -> Literal["chain", "ring", "cluster"]:
        """How the bonds join the sites."""
        line = _line(self.n_sites)
        if self.bonds == line:
            return "chain"
        return "ring" if self.bonds == (*line, (self.n_sites, 1)) else "cluster"

    @property
    def has_loops(self) -> bool:
        """Whether couplings lead from some site back to it, as in a ring or with J2."""
        linked = np.eye(self.n_sites, dtype=bool)
        for first, second in {tuple(sorted(x.sites)) for x in self.terms if len(x.sites) == 2}:
            if linked[first, second]:
                return True
            joined = linked[first] | linked[second]
            linked[np.ix_(joined, joined)] = True
        return False

    def has(self, name: str) -> bool:
        """Whether the parameter is free, or changes the Hamiltonian, anywhere."""
        return any(entry != NEUTRAL[name] for entry in self.entries[name])

    def states(self, name: str) -> bool:
        """Whether the parameter was written out, even as 0, so that a fit takes it as given.

        >>> Chain(6).states("J2"), Chain(6, J2=0).states("J2")
        (False, True)
        """
        return not isinstance(getattr(self, name), _Unstated)

    def coefficients(self, values: dict[str, Array]) -> Array:
        """The coefficient of each of `terms`, given every parameter at each of its places."""

        def of(operator: str, name: str) -> Array:
            if name == "g":
                return BOHR_MAGNETON * self.field_vector["xyz".index(operator[-1])] * values[name]
            if name in ("delta", "beta"):
                return values["J"] * (values[name] - NEUTRAL[name])
            return values[name]

        return np.concatenate([of(*family) for family in self._present])

    def hamiltonian(self) -> Hamiltonian:
        for name, entries in self.entries.items():
            if any(isinstance(entry, Free) for entry in entries):
                raise HamfitError(f"{name} is Free. Give it a value, or fit the model first.")
        values = {name: np.array(entries, dtype=float) for name, entries in self.entries.items()}
        return Hamiltonian(self.spins, self.terms, self.coefficients(values))

    def replace(self, **changes: Any) -> "Chain":
        """The same model with some arguments changed."""
        changes.setdefault("ring", False)
        return replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        """The arguments of a model with no free parameter, as JSON values."""
        names = (field.name for field in fields(self) if field.name != "ring")
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Chain":
        """Stored models list every parameter, so a neutral one does not count as stated."""
        return cls(**{k: x for k, x in stored.items() if k == "J" or x != NEUTRAL.get(k)})

    @cached_property
    def _present(self) -> list[tuple[str, str]]:
        """The operators that are switched on, each with the parameter that it follows."""
        operators = dict.fromkeys(("J", "J2", "J3"), "exchange")
        operators |= {"delta": "ising", "beta": "biquadratic", "D": "axial", "E": "rhombic"}
        operators |= {f"DM{axis}": f"dm_{axis}" for axis in "xyz"}
        families = [(operator, name) for name, operator in operators.items() if self.has(name)]
        axes = zip("xyz", self.field_vector, strict=True)
        return families + [(f"spin_{axis}", "g") for axis, field in axes if field]

    def _checked_bonds(self) -> tuple[tuple[int, ...], ...]:
        if not isinstance(self.ring, int | np.bool_) or self.ring not in (0, 1):
            raise wrong("ring", self.ring, "True or False")
        if not isinstance(self.bonds, Sized):
            raise wrong("bonds", self.bonds, "a list of pairs, such as [(1, 2), (2, 3)]")
        if self.ring and (len(self.bonds) or self.n_sites < 3):
            raise HamfitError("ring needs at least 3 sites, and no list of bonds beside it.")
        if not len(self.bonds):
            closing = ((self.n_sites, 1),) if self.ring else ()
            return _line(self.n_sites) + closing
        unused = set(combinations(range(1, self.n_sites + 1), 2))
        for bond in self.bonds:
            whole = isinstance(bond, Iterable) and all(map(_is_whole, bond))
            if not whole or (pair := tuple(sorted(bond))) not in unused:
                raise HamfitError(
                    f"bonds holds {bond!r}; each must be a new pair of different sites "
                    f"from 1 to {self.n_sites}."
                )
            unused.remove(pair)
        return tuple((int(first), int(second)) for first, second in self.bonds)


def _line(n_sites: int) -> tuple[tuple[int, int], ...]:
    return tuple(pairwise(range(1, n_sites + 1)))


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_single(value: Any) -> bool:
    return not isinstance(value, list | tuple) and np.ndim(value) == 0


def _spread(name: str, value: Any, count: int, noun: str) -> list[Any]:
    if _is_single(value):
        return [value] * count
    if len(value) != count:
        raise HamfitError(
            f"{name} has {len(value)} values; it needs one per {noun}, {count} in all."
        )
    return list(value)


def _numbers(name: str, values: Iterable[Any]) -> list[float]:
    numbers = []
    for value in values:
        if not is_number(value) or not np.isfinite(value):
            raise HamfitError(f"{name} holds {value!r}, which is not a finite number.")
        numbers.append(float(value))
    return numbers
