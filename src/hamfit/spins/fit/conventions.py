"""Different values that give exactly the same spectra, and which of them is reported.

A spectrum sums over the spin's three components, so it is blind to the choice of axes.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.model.chain import ANGLES, DM, G_AXES, STEVENS, Chain
from hamfit.spins.model.geometry import angles_of, rotation
from hamfit.spins.model.unknowns import Unknowns

# From (D, E) to the anisotropy along x, y and z.
_TO_AXES = np.array([[-1 / 3, 1], [-1 / 3, -1], [2 / 3, 0]])
_FROM_AXES = np.linalg.pinv(_TO_AXES)
_SIGNED = [
    np.eye(3)[list(x)] * y for x in permutations(range(3)) for y in product((1, -1), repeat=3)
]
_TURNS = np.array([turn for turn in _SIGNED if np.linalg.det(turn) > 0])
"""The 24 rotations that take axes into axes. The first four keep each on its own line."""
_G = ("g", *G_AXES)


class Conventions:
    """Reports g ≥ 0, delta ≥ 0, the largest |D|, E ≥ 0, DM ≥ 0, the stronger bond first, and
    the smallest angles."""

    def __init__(self, unknowns: Unknowns, experiments: Sequence[Experiment]) -> None:
        self._unknowns, self._experiments = unknowns, experiments
        rng = np.random.default_rng(0)
        sizes = np.where(unknowns.is_coupling, 1, 0.3 * unknowns.sizes)
        self._generic = unknowns.neutral + sizes * rng.uniform(0.5, 1.5, len(unknowns))
        self._swaps = [matrix for matrix in self._exchanges() if self._is_unseen(matrix)]
        flips = [matrix for matrix in self._flips() if self._is_unseen(matrix)]
        self._maps = np.array([np.eye(len(unknowns)), *self._swaps, *flips])

    @property
    def warnings(self) -> tuple[str, ...]:
        labels = np.array(self._unknowns.labels)
        return tuple(
            f"The spectra are the same with {' and '.join(labels[np.diag(swap) == 0][:2])} "
            "exchanged, so they cannot say which is which. The larger is listed first."
            for swap in self._swaps
        )

    @property
    def even(self) -> Array:
        """The unknowns that the spectra see only by their squares, near their neutral values."""
        images, equivalent = self._images(self._generic)
        reversible = np.isclose(images[equivalent], -self._generic).any(axis=0)
        names = self._unknowns.names
        # Too weak an anisotropy only widens the steps of a chain, whatever its sign.
        weak = np.isin(names, ("delta", "D")) & (self._unknowns.model.n_sites > 1)
        return weak | (reversible & np.isin(names, ("E", "B44", "theta", *DM)))

    def canonical(self, values: Array) -> tuple[Array, Array]:
        """The equivalent values that are reported, and their derivatives by `values`."""
        jacobian, nudges = np.eye(len(values)), 1e-6 * self._unknowns.sizes
        while True:
            images, equivalent = self._images(values)
            # Many turns give the same values, and the first of equals wins.
            rows = np.flatnonzero(equivalent)
            rows = np.sort(rows[np.unique(images[rows].round(7), axis=0, return_index=True)[1]])
            best = max(rows, key=lambda n: self._preference(images[n]))
            if not best:
                return values, jacobian
            moved = np.array([self._images(values + x)[0][best] for x in np.diag(nudges)])
            values, jacobian = images[best], (moved - images[best]).T / nudges @ jacobian

    def _preference(self, values: Array) -> tuple[float, ...]:
        def of(*names: str) -> Array:
            return np.concatenate([values[self._unknowns.names == name] for name in names])

        sums = (of(*_G).sum(), of("delta").sum(), np.abs(of("D")).sum(), of("E").sum())
        signed = of(*DM[::-1], "J", "B42", "B44", "tip_field")
        return tuple(np.round([*sums, *signed, *-np.abs(of(*ANGLES)), *of(*ANGLES)], 7))

    def _images(self, values: Array) -> tuple[Array, Array]:
        """`values` under every change that might leave the spectra alone, and whether it does."""
        images, unknowns = self._maps @ values, self._unknowns
        if np.isin(unknowns.names, ("J", "J2", "J3", "delta", "beta")).all():
            return images, np.ones(len(images), dtype=bool)
        model, given = unknowns.model, unknowns.spread(values)
        turns, wanted = _turned(model, given)
        rotated = unknowns.gather(wanted)
        got = unknowns.spread(rotated)
        # Fixed values must stay, and shared ones must stay equal.
        checks = [got[name] - wanted[name] for name in ("D", "E", *STEVENS, *DM)]
        equivalent = (np.abs(np.hstack(checks)) < 1e-9).all(axis=1)
        for experiment in self._experiments:
            field = experiment.model.field_vector
            before, after = (np.concatenate(model.zeeman(x, field), axis=-1) for x in (given, got))
            # Time reversal turns every field of a measurement round.
            misses = [np.abs(after - sign * turns @ before).max(axis=(1, 2)) for sign in (1, -1)]
            equivalent &= np.minimum(*misses) < 1e-9
        return np.vstack([images, rotated]), np.append(np.ones(len(images), bool), equivalent)

    def _exchanges(self) -> Iterator[Array]:
        """Where all sites are alike, as in an alternating ring, two sets of bonds can swap."""
        each = self._unknowns.each
        shared = [x.indices for x in each if x.name == "J" and len(x.indices) > 1]
        if not self._unknowns.model.has_loops or len(shared) > 4:
            return
        column = {(x.name, x.indices): n for n, x in enumerate(each)}
        for first, second in combinations(shared, 2):
            other = {first: second, second: first}
            order = [column.get((x.name, other.get(x.indices, ())), n) for n, x in enumerate(each)]
            yield np.eye(len(each))[order]

    def _flips(self) -> Iterator[Array]:
        """Half a turn of the spins beyond a bond changes the signs of its J and delta together.

        An eighth of a turn of all changes that of B44, and time reversal that of a lone tip field.
        """
        each, names = self._unknowns.each, self._unknowns.names
        for name in {"B44", "tip_field"} & set(names):
            yield np.diag(np.where(names == name, -1.0, 1.0))
        own = {x.indices for x in each if x.name == "delta"}
        groups = [[x.indices] for x in each if x.name == "J" and x.indices in own]
        for group in groups or ([[x.indices for x in each]] if own else []):
            flipped = np.array([x.name in ("J", "delta") and x.indices in group for x in each])
            yield np.diag(np.where(flipped, -1.0, 1.0))

    def _is_unseen(self, matrix: Array) -> bool:
        def curves(experiment: Experiment, values: Array) -> Array:
            found = experiment.solve(values, 0.1, cold=True)
            measured = experiment.symmetrised.observed.any(axis=1)
            return found.weights[measured] @ np.tanh(found.energies[:, None] - np.arange(8))

        return all(
            np.allclose(curves(x, self._generic), curves(x, matrix @ self._generic), atol=5e-4)
            for x in self._experiments
        )


def _turned(model: Chain, values: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    """Changes of axes, and a row of every parameter for each."""
    keeps_z = any(map(model.has, ("delta", *STEVENS)))
    turns = _TURNS[_TURNS[:, 2, 2] != 0] if keeps_z else _TURNS
    changed = {}
    if model.is_tilted:
        # Half a turn of the laboratory reverses fields, and a tilt is also minus itself, turned.
        now = rotation(*(values[name] for name in ANGLES))
        theta, phi, psi = angles_of(turns[:, None] @ now @ _TURNS[:4])
        both = np.stack([[theta, -theta], [phi, phi - np.copysign(180, phi)], [psi, psi]])
        changed = dict(zip(ANGLES, both.transpose(0, 2, 1, 3).reshape(3, -1, 1), strict=True))
        turns = np.repeat(turns, 8, axis=0)
    axes = turns**2
    anisotropy = _FROM_AXES @ axes @ _TO_AXES @ np.array([values["D"], values["E"]])
    g = np.abs(axes @ np.array([values[x if model.states(x) else "g"] for x in G_AXES]))
    vectors = turns @ np.array([values[name] for name in DM])
    for names, parts in (("D", "E"), anisotropy), (G_AXES, g), (DM, vectors):
        changed |= dict(zip(names, parts.transpose(1, 0, 2), strict=True))
    changed["g"] = changed[min(G_AXES, key=model.states)]
    changed["B42"] = values["B42"] * (axes[:, 0, :1] - axes[:, 0, 1:2])
    rows = {name: np.broadcast_to(x, (len(turns), len(x))) for name, x in values.items()}
    return turns, rows | changed


def unfixable(unknowns: Unknowns, experiments: Sequence[Experiment]) -> dict[str, str]:
    """Free parameters that no spectrum of these models can fix, each with the reason."""
    models = [experiment.model for experiment in experiments]
    reasons: dict[str, str] = {}
    if not any(model.field_vector.any() or model.has("tip_field") for model in models):
        reasons |= dict.fromkeys((*_G, *ANGLES), "it has no effect without a `field`")
    if max(unknowns.model.spins) < 2:
        reasons |= dict.fromkeys(STEVENS, "it has no effect on a spin below 2")
    if max(unknowns.model.spins) == 0.5:
        reasons |= dict.fromkeys(("D", "E"), "it has no effect on a spin 1/2")
        reasons["beta"] = "between spins 1/2 it only rescales J"
    if all(map(_twists_away, models)):
        reasons |= dict.fromkeys(
            DM,
            "a twist of the spins turns it into exchange anisotropy and leaves every spectrum "
            "as it was, unless a field lies across it",
        )
    if "J" not in unknowns.names and "beta" in reasons:
        del reasons["beta"]
    return {name: reason for name, reason in reasons.items() if name in unknowns.names}


def _twists_away(model: Chain) -> bool:
    """Whether turning each spin about the DM vector changes no other term."""
    axes = [axis for axis, name in enumerate(DM) if model.has(name)]
    rhombic = any(map(model.has, ("E", "B42", "B44"))) and max(model.spins) > 0.5
    if model.has_loops or model.has("beta") or rhombic or model.is_tilted:
        return False
    singled_out = set(np.flatnonzero(model.field_vector).tolist())
    if model.has("delta") or ((model.has("D") or model.has("B40")) and max(model.spins) > 0.5):
        singled_out.add(2)
    return all(singled_out <= {axis} for axis in axes)
