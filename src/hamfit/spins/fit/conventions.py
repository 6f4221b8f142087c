"""Different values that give exactly the same spectra, and which of them is reported.

A spectrum sums over the spin's three components, so it is blind to the choice of axes.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns

_DM = ("DMx", "DMy", "DMz")
# From (D, E) to the anisotropy along x, y and z.
_TO_AXES = np.array([[-1 / 3, 1], [-1 / 3, -1], [2 / 3, 0]])
_FROM_AXES = np.linalg.pinv(_TO_AXES)


class Conventions:
    """Reports g ≥ 0, delta ≥ 0, the largest |D|, E ≥ 0, DM ≥ 0, and the stronger bond first."""

    def __init__(self, unknowns: Unknowns, experiments: Sequence[Experiment]) -> None:
        self._unknowns, self._experiments = unknowns, experiments
        rng = np.random.default_rng(0)
        sizes = np.where(unknowns.is_coupling, 1, 0.3)
        self._generic = unknowns.neutral + sizes * rng.uniform(0.5, 1.5, len(unknowns))
        self._swaps = [matrix for matrix in self._exchanges() if self._is_unseen(matrix)]
        flips = [matrix for matrix in self._flips() if self._is_unseen(matrix)]
        self._maps = [*self._rotations(), *self._swaps, *flips]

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
        reversible = np.any([np.diag(matrix) < -0.999 for matrix in self._maps], axis=0)
        names = self._unknowns.names
        # Too weak an anisotropy only widens the steps of a chain, whatever its sign.
        weak = np.isin(names, ("delta", "D")) & (self._unknowns.model.n_sites > 1)
        return weak | (reversible & np.isin(names, ("E", *_DM)))

    def to_canonical(self, values: Array) -> Array:
        """The matrix that takes `values` to the equivalent ones that are reported."""
        best = np.eye(len(values))
        while True:
            trials = [best, *(matrix @ best for matrix in self._maps)]
            chosen = max(trials, key=lambda matrix: self._preference(matrix @ values))
            if chosen is best:
                return best
            best = chosen

    def _preference(self, values: Array) -> tuple[float, ...]:
        def of(*names: str) -> Array:
            return values[np.isin(self._unknowns.names, names)]

        sums = (of("g").sum(), of("delta").sum(), np.abs(of("D")).sum(), of("E").sum())
        return tuple(np.round([*sums, *of("DMz"), *of("DMy"), *of("DMx"), *of("J")], 9))

    def _rotations(self) -> Iterator[Array]:
        """Changes of axes, with or without time reversal, that keep every field and fixed value."""
        unknowns = self._unknowns
        if not np.isin(unknowns.names, ("D", "E", "g", *_DM)).any():
            return
        fields = np.array([experiment.model.field_vector for experiment in self._experiments])
        for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
            turn = np.eye(3)[list(order)] * signs
            if np.linalg.det(turn) < 0 or (unknowns.model.has("delta") and order[2] != 2):
                continue
            if not any(np.allclose(fields @ turn.T, sign * fields) for sign in (1, -1)):
                continue
            for g_sign in (1, -1):
                units = np.eye(len(unknowns))
                images = [_turned(unknowns.spread(unit), turn, g_sign) for unit in units]
                matrix = np.array([unknowns.gather(image) for image in images]).T
                wanted = _turned(unknowns.spread(self._generic), turn, g_sign)
                got = unknowns.spread(matrix @ self._generic)
                if all(np.allclose(got[name], wanted[name]) for name in got):
                    yield matrix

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
        """Half a turn of the spins beyond a bond changes the signs of its J and delta together."""
        each = self._unknowns.each
        own = {x.indices for x in each if x.name == "delta"}
        groups = [[x.indices] for x in each if x.name == "J" and x.indices in own]
        for group in groups or ([[x.indices for x in each]] if own else []):
            flipped = [x.name in ("J", "delta") and x.indices in group for x in each]
            yield np.diag(np.where(flipped, -1.0, 1.0))

    def _is_unseen(self, matrix: Array) -> bool:
        def curves(experiment: Experiment, values: Array) -> Array:
            found = experiment.solve(values, 0.1, cold=True)
            measured = experiment.folded.observed.any(axis=1)
            return found.weights[measured] @ np.tanh(found.energies[:, None] - np.arange(8))

        return all(
            np.allclose(curves(x, self._generic), curves(x, matrix @ self._generic), atol=5e-4)
            for x in self._experiments
        )


def _turned(values: dict[str, Array], turn: Array, g_sign: int) -> dict[str, Array]:
    axial, rhombic = _FROM_AXES @ turn**2 @ _TO_AXES @ np.array([values["D"], values["E"]])
    vectors = turn @ np.array([values[name] for name in _DM])
    changed = {"D": axial, "E": rhombic, "g": g_sign * values["g"]}
    return values | changed | dict(zip(_DM, vectors, strict=True))


def unfixable(unknowns: Unknowns, experiments: Sequence[Experiment]) -> dict[str, str]:
    """Free parameters that no spectrum of these models can fix, each with the reason."""
    models, reasons = [experiment.model for experiment in experiments], {}
    if not any(model.field_vector.any() for model in models):
        reasons["g"] = "it has no effect without a field"
    if max(unknowns.model.spins) == 0.5:
        reasons |= dict.fromkeys(("D", "E"), "it has no effect on a spin 1/2")
        reasons["beta"] = "between spins 1/2 it only rescales J"
    if all(map(_twists_away, models)):
        reasons |= dict.fromkeys(
            _DM,
            "a twist of the spins turns it into exchange anisotropy and leaves every spectrum "
            "as it was, unless a field lies across it",
        )
    if "J" not in unknowns.names and "beta" in reasons:
        del reasons["beta"]
    return {name: reason for name, reason in reasons.items() if name in unknowns.names}


def _twists_away(model: Chain) -> bool:
    """Whether turning each spin about the DM vector changes no other term."""
    axes = [axis for axis, name in enumerate(_DM) if model.has(name)]
    if model.has_loops or model.has("beta") or (model.has("E") and max(model.spins) > 0.5):
        return False
    singled_out = set(np.flatnonzero(model.field_vector).tolist())
    if model.has("delta") or (model.has("D") and max(model.spins) > 0.5):
        singled_out.add(2)
    return all(singled_out <= {axis} for axis in axes)
