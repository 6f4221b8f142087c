"""The spin model that users describe: sites, bonds, and parameters that are fixed or free."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from hamfit.core.arguments import is_number
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.hamiltonian import Hamiltonian, Term, chain_terms
from hamfit.spins.model.geometry import Places, checked_bonds, is_whole, line, pairs_apart, rotation

MAX_SITES = 100
# In tesla, far above any magnet: a larger number is in mT or gauss.
_MAX_FIELD = 1000
SPINS = (0.5, 1.0, 1.5, 2.0, 2.5)

Value = float | Free | Sequence[float | Free] | Array
"""A number, `Free`, or one of either for each bond or site."""

DM = ("DMx", "DMy", "DMz")
STEVENS = ("B40", "B42", "B44")
G_AXES = ("gx", "gy", "gz")
ANGLES = ("theta", "phi", "psi")
UNITS = {
    **dict.fromkeys(("J", "J2", "J3", *DM, "D", "E", *STEVENS), "meV"),
    **dict.fromkeys(("delta", "beta", "g", *G_AXES), ""),
    **dict.fromkeys(ANGLES, "°"),
    "tip_field": "T",
}
NEUTRAL = dict.fromkeys(UNITS, 0.0) | {"delta": 1.0} | dict.fromkeys(("g", *G_AXES), 2.0)
_OPERATORS = {
    **dict.fromkeys(("J", "J2", "J3"), "exchange"),
    **{"delta": "ising", "beta": "biquadratic", "D": "axial", "E": "rhombic"},
    **{name: f"dm_{name[-1]}" for name in DM},
    **{name: f"stevens_{name[1:]}" for name in STEVENS},
}
_EACH_ITS_OWN = Free()


class _Unstated(float):
    """A neutral value that stands because nobody gave one."""


class OpenLength(int):
    """A number of sites that stands only until data give theirs."""


_ZERO, _ONE, _TWO = map(_Unstated, range(3))


@dataclass(frozen=True, eq=False)
class Chain:
    """Spins on a chain, a ring or any list of bonds, with energies in meV.

    H = Σ_bonds J [S·S′ + (delta − 1) S^z S′^z + beta (S·S′)²] + DM·(S × S′)
      + Σ J2 S·S″ + Σ J3 S·S‴
      + Σ_sites D S_z² + E (S_x² − S_y²) + B40 O₄⁰ + B42 O₄² + B44 O₄⁴ + μ_B Σ_a g_a B_a S_a

    J > 0 is antiferromagnetic, and a free J with a `start` keeps its sign. Second and third
    neighbours are two and three bonds apart. `bonds` holds pairs of sites, counted from 1.
    With `spin="free"` a fit chooses one spin for all sites.

    `field` is in tesla, along the laboratory's z unless it has three components. In the axes of
    the anisotropy that z lies at the polar angle `theta` and the azimuth `phi`, in degrees, and
    `psi` turns the laboratory about it. `gx`, `gy` and `gz` replace `g` along their axes.
    `tip_field` adds to the field, along it, on the site under the tip.

    >>> Chain(4, J=[36, 41, 38]).bonds
    ((1, 2), (2, 3), (3, 4))
    """

    n_sites: int
    J: Value = _EACH_ITS_OWN
    _: KW_ONLY
    spin: float | Sequence[float] | Literal["free"] = 0.5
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
    B40: Value = _ZERO
    B42: Value = _ZERO
    B44: Value = _ZERO
    g: Value = _TWO
    gx: Value = _TWO
    gy: Value = _TWO
    gz: Value = _TWO
    field: float | Sequence[float] = _ZERO
    theta: Value = _ZERO
    phi: Value = _ZERO
    psi: Value = _ZERO
    tip_field: Value = _ZERO

    def __post_init__(self) -> None:
        if not is_whole(self.n_sites) or not 1 <= self.n_sites <= MAX_SITES:
            raise HamfitError(f"n_sites is {self.n_sites!r}; a model has 1 to {MAX_SITES} sites.")
        if isinstance(self.spin, Free):
            object.__setattr__(self, "spin", "free")
        if any(spin not in SPINS for spin in self.spins):
            raise HamfitError(f'spin is {self.spin!r}; give 0.5, 1, 1.5, 2, 2.5 or "free".')
        object.__setattr__(self, "bonds", checked_bonds(self.n_sites, self.bonds, self.ring))
        for name, places in self.places.items():
            given = getattr(self, name)
            if not places and name != "J" and _is_single(given) and given != NEUTRAL[name]:
                raise HamfitError(f"{name} is set, but the model has no pair of sites to carry it.")
        self.terms  # noqa: B018 (checks every entry and the field)

    @property
    def has_free_spin(self) -> bool:
        return isinstance(self.spin, str) and self.spin == "free"

    @cached_property
    def spins(self) -> tuple[float, ...]:
        """A free spin counts as 1 until a fit has chosen."""
        given = 1 if self.has_free_spin else self.spin
        return tuple(_numbers("spin", _spread("spin", given, self.n_sites, "site")))

    @cached_property
    def field_vector(self) -> Array:
        """In the laboratory's axes."""
        along_z = _is_single(self.field)
        components = _spread("field", (0, 0, self.field) if along_z else self.field, 3, "axis")
        vector = np.array(_numbers("field", components))
        if (size := np.abs(vector).max()) > _MAX_FIELD:
            raise HamfitError(f"The field is {size:g}; it must be in tesla, up to {_MAX_FIELD}.")
        return vector

    @cached_property
    def places(self) -> dict[str, Places]:
        """For each parameter, the bonds or sites that carry it, counted from 1."""
        sites = tuple((site,) for site in range(1, self.n_sites + 1))
        bonds = tuple(map(tuple, self.bonds))
        return (
            dict.fromkeys(UNITS, bonds)
            | {f"J{n}": pairs_apart(self.n_sites, bonds, n) for n in (2, 3)}
            | dict.fromkeys(("D", "E", *STEVENS, "g", *G_AXES, "tip_field"), sites)
            | dict.fromkeys(ANGLES, ((),))
        )

    @cached_property
    def entries(self) -> dict[str, list[Any]]:
        """For each parameter, a number or a `Free` at each of its places."""
        entries = {}
        for name, places in self.places.items():
            noun = ("model", "site", "bond")[len(places[0]) if places else 2]
            entries[name] = _spread(name, getattr(self, name), len(places), noun)
            _numbers(name, (entry for entry in entries[name] if not isinstance(entry, Free)))
        return entries

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        plain = [
            Term(_OPERATORS[name], tuple(site - 1 for site in place))
            for name in self._present
            for place in self.places[name]
        ]
        zeeman = [
            # On a single spin the tip's field is always there.
            Term(f"spin_{'xyz'[axis]}", (site,), bool(from_tip) and self.n_sites > 1)
            for from_tip, axes in enumerate(self._field_axes)
            for axis in axes
            for site in range(self.n_sites)
        ]
        return (*plain, *zeeman)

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
        if self.bonds == (straight := line(self.n_sites)):
            return "chain"
        return "ring" if self.bonds == (*straight, (self.n_sites, 1)) else "cluster"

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

    @cached_property
    def is_tilted(self) -> bool:
        return any(map(self.has, ANGLES))

    def has(self, name: str) -> bool:
        """Whether the parameter is free, or changes the Hamiltonian, anywhere."""
        return any(entry != NEUTRAL[name] for entry in self.entries[name])

    def states(self, name: str) -> bool:
        """Whether the parameter was written out, even as 0, so that a fit takes it as given.

        >>> Chain(6).states("J2"), Chain(6, J2=0).states("J2")
        (False, True)
        """
        return not isinstance(getattr(self, name), _Unstated | OpenLength)

    def coefficients(self, values: dict[str, Array]) -> Array:
        """The coefficient of each of `terms`, given every parameter at each of its places.

        The places are the last axis, and any axes before them carry over.
        """
        parts = [
            values["J"] * (values[name] - NEUTRAL[name])
            if name in ("delta", "beta")
            else values[name]
            for name in self._present
        ]
        if any(self._field_axes):
            for energies, axes in zip(self.zeeman(values), self._field_axes, strict=True):
                parts += [energies[..., axis, :] for axis in axes]
        return np.concatenate(parts, axis=-1)

    def zeeman(self, values: dict[str, Array], field: Array | None = None) -> tuple[Array, Array]:
        """What multiplies the spin, from the applied field and from the tip's, as axis × site."""
        field = self.field_vector if field is None else field
        along = field / size if (size := np.linalg.norm(field)) else np.eye(3)[2]
        if self.is_tilted:
            along = rotation(*(values[name][..., 0] for name in ANGLES)) @ along
        g = np.stack([values[name if self.states(name) else "g"] for name in G_AXES], axis=-2)
        per_tesla = BOHR_MAGNETON * g * along[..., None]
        return per_tesla * size, per_tesla * values["tip_field"][..., None, :]

    def hamiltonian(self) -> Hamiltonian:
        free = [name for name, x in self.entries.items() if any(isinstance(y, Free) for y in x)]
        if free or self.has_free_spin:
            name = [*free, "spin"][0]
            raise HamfitError(f"{name} is Free. Give it a value, or fit the model first.")
        if self.n_sites > 1 and not self.states("n_sites"):
            raise HamfitError("n_sites is missing from the model. Add a line such as n_sites = 6.")
        values = {name: np.array(entries, dtype=float) for name, entries in self.entries.items()}
        return Hamiltonian(self.spins, self.terms, self.coefficients(values))

    def sized(self, n_sites: int) -> "Chain":
        """With the data's number of sites, if the model's file left that open."""
        if self.states("n_sites"):
            return self
        # A file that names a coupling describes more than one spin, whatever was measured.
        n_sites = int(self.n_sites) if n_sites == 1 else n_sites
        return self.replace(n_sites=n_sites, bonds=(), ring=self.shape == "ring")

    def replace(self, **changes: Any) -> "Chain":
        """The same model with some arguments changed."""
        changes.setdefault("ring", False)
        return replace(self, **changes)

    def without(self, *names: str) -> "Chain":
        """The same model as if these parameters had never been given."""
        return self.replace(**{x.name: x.default for x in fields(self) if x.name in names})

    def to_dict(self) -> dict[str, Any]:
        """The arguments of a model with no free parameter, as JSON values."""
        # Where g stands in for gx, the number 2 would say otherwise.
        absent = ["ring", *(name for name in G_AXES if not self.states(name))]
        names = (field.name for field in fields(self) if field.name not in absent)
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Chain":
        """Stored models list every parameter, so a neutral one does not count as stated."""
        neutral = NEUTRAL | {"field": 0}
        stated = {k: x for k, x in stored.items() if k in ("J", *G_AXES) or x != neutral.get(k)}
        return cls(**stated)

    @cached_property
    def _present(self) -> list[str]:
        return [name for name in _OPERATORS if self.has(name)]

    @cached_property
    def _field_axes(self) -> tuple[list[int], list[int]]:
        """The model's axes along which the applied field, and the tip's, can have a part."""
        generic = {name: np.full(1, 17.0 * n * self.has(name)) for n, name in enumerate(UNITS, 1)}
        generic |= dict.fromkeys(("g", *G_AXES), np.ones(1))
        applied, tip = (np.flatnonzero(np.abs(x) > 1e-14).tolist() for x in self.zeeman(generic))
        # A lone spin with no term still has its Kondo peak, and solvers need one term.
        return applied or ([] if tip or self._present else [2]), tip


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
