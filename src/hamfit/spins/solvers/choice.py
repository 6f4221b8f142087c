"""The choice between solvers."""

from dataclasses import replace
from enum import Enum, auto
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.spins import tip_field
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers import exact, segments
from hamfit.spins.solvers.costs import Cost, exact_cost, mps_cost, mps_hardness
from hamfit.spins.solvers.following import Follower
from hamfit.spins.solvers.merging import grid_for, node_count
from hamfit.spins.solvers.observables import Observables
from hamfit.spins.solvers.symmetry import invariance

# Past these numbers of states the MPS solver is chosen. A fit repeats the work many times, and
# keeps several solutions in memory.
EXACT_MAP_UP_TO = 45_000
EXACT_FIT_UP_TO = 20_000
# A site takes the MPS solver as long as this many states take the exact one.
_EFFORT_PER_SITE = 1000

# In full steps, what a short cut may add: to an exact map, to one from the MPS solver, and to a
# rough one.
_EXACT_ERROR, _LONG_ERROR, _ROUGH_ERROR = 1e-3, 3e-3, 0.02
# A segment has this many times fewer states in a sector than the whole, within these bounds.
_SEGMENT_GAIN, _SEGMENT_STATES = 3, (100, 300)
# A fit follows a model linearly from this effort on, unless its steps need too fine a grid.
_FOLLOWED_FROM, _MOST_NODES = 600, 3000
# A search sees steps up to this much sharper than the resolution that it asks for.
_ROUGH_SHARPNESS = 3
# Beyond this many sites converged slopes take most of a fit, and those of a draft stand in.
_CONVERGED_SLOPES_UP_TO = 60
# A window down to this share of a known one is served by its solutions.
_SHORTEST = 0.9
# A whole fit takes as long as this many first solutions, by the exact solver and by the other.
_EXACT_SOLUTIONS, _MPS_SOLUTIONS = 25, 6
# Beside segments the MPS solver only finds the gap, at this share of its cost.
_ROUGH_COST = 0.25


class _Quality(Enum):
    ROUGH = auto()
    DRAFT = auto()
    """In full detail, but with the MPS solver's states left small."""
    CONVERGED = auto()


class Solver:
    """Solves one model again and again, as its coefficients change."""

    def __init__(
        self, hamiltonian: Hamiltonian, window: Window, name: str, exact_up_to: int
    ) -> None:
        if name not in ("auto", "exact", "mps"):
            raise HamfitError(f"The solver is {name!r}; choose auto, exact or mps.")
        states, too_large = exact.size(hamiltonian), exact.refusal(hamiltonian)
        if name == "exact" and too_large:
            raise HamfitError(too_large)
        self.is_exact = name == "exact" or (name == "auto" and states <= exact_up_to)
        self._may_fall_back = name == "auto" and not too_large
        self._may_cut, self._quality = name != "mps", _Quality.CONVERGED
        if not self.is_exact:
            from hamfit.spins.solvers import mps

            reason = mps.refusal(hamiltonian, window)
            if reason and not self._may_fall_back:
                raise HamfitError(reason if name == "mps" else f"{too_large} {reason}")
            self.is_exact = bool(reason)
            self._warm = {quality: mps.WarmStart() for quality in _Quality}
        # Larger spins have low multiplets, at a chain's ends, and each has a spectrum of its own.
        is_isotropic = invariance(hamiltonian.spins, hamiltonian.terms).isotropic
        channels = 4 if is_isotropic and min(hamiltonian.spins) > 0.5 else 1
        as_mps = round(_EFFORT_PER_SITE * hamiltonian.n_sites * mps_hardness(hamiltonian))
        self.effort = states * channels if self.is_exact else as_mps
        """Roughly proportional to the time of one solution."""

    def __call__(
        self,
        hamiltonian: Hamiltonian,
        window: Window,
        *,
        rough: bool = False,
        progress: Progress = silent,
    ) -> Excitations:
        """`rough` allows an error of a few per cent of a step."""
        return self._under_tip(
            hamiltonian, window, _Quality.ROUGH if rough else self._quality, progress
        )

    def cost(self, hamiltonian: Hamiltonian, window: Window) -> Cost:
        """Of one solution."""
        is_cut = bool(self._segment_lengths(hamiltonian, window))
        if self.is_exact:
            return exact_cost(hamiltonian, replace(window, temperature=0.0) if is_cut else window)
        return Cost(*(x * (_ROUGH_COST if is_cut else 1) for x in mps_cost(hamiltonian)))

    def observables(self, hamiltonian: Hamiltonian, along: Array) -> Observables:
        """The levels and the ground state, with derivatives along rows of direction × term."""
        if self.is_exact:
            return exact.observables(hamiltonian, along)
        from hamfit.spins.solvers import mps

        return mps.observables(hamiltonian, along, self._warm[_Quality.CONVERGED])

    def _allowed_error(self, rough: bool) -> float:
        return _ROUGH_ERROR if rough else _EXACT_ERROR if self.is_exact else _LONG_ERROR

    def _segment_lengths(self, hamiltonian: Hamiltonian, window: Window) -> range:
        most = int(np.clip(self.effort / _SEGMENT_GAIN, *_SEGMENT_STATES))
        is_worth_it = self._may_cut and self.effort > most
        return segments.lengths(hamiltonian, window, most) if is_worth_it else range(0)

    def _under_tip(
        self, hamiltonian: Hamiltonian, window: Window, quality: _Quality, progress: Progress
    ) -> Excitations:
        solve = partial(self._solve, window=window, quality=quality, progress=progress)
        return tip_field.excitations(solve, hamiltonian)

    def _solve(
        self, hamiltonian: Hamiltonian, window: Window, quality: _Quality, progress: Progress
    ) -> Excitations:
        lengths = self._segment_lengths(hamiltonian, window)
        error = self._allowed_error(quality is _Quality.ROUGH)
        if not (warm := lengths and segments.solve(hamiltonian, window, lengths, error)):
            return self._whole(hamiltonian, window, quality, progress)
        # Only the gap is wanted of the whole, and the lowest level converges first.
        coarse = Window(window.max_energy, max(window.resolution, window.max_energy / 100))
        cold = self._whole(
            hamiltonian, coarse, quality if self.is_exact else _Quality.ROUGH, progress
        )

        def slopes(along: Array | None = None) -> Slopes:
            return replace(warm.slopes(along), gap=cold.slopes(along).gap)

        return replace(warm, gap=cold.gap, slopes=slopes)

    def _whole(
        self, hamiltonian: Hamiltonian, window: Window, quality: _Quality, progress: Progress
    ) -> Excitations:
        rough = quality is _Quality.ROUGH
        if self.is_exact:
            return exact.solve(hamiltonian, window, rough=rough)
        from hamfit.spins.solvers import mps

        try:
            return mps.solve(
                hamiltonian,
                replace(window, temperature=0.0) if rough else window,
                warm=self._warm[quality],
                tolerance=mps.TOLERANCE if quality is _Quality.CONVERGED else mps.ROUGH,
                progress=progress,
            )
        except HamfitError:
            if not self._may_fall_back:
                raise
            return exact.solve(hamiltonian, window, rough=rough)


class FitSolver(Solver):
    """Spares a fit most solutions of a costly model. Its maps are drafts until `recheck`.

    `like` has solved the same measurement with some of these terms, and lends what it knows.
    """

    def __init__(self, template: Hamiltonian, name: str, like: "FitSolver | None" = None) -> None:
        super().__init__(template, Window(1.0, 1.0), name, EXACT_FIT_UP_TO)
        self._template, self._quality = template, _Quality.DRAFT
        self._followers: dict[tuple[Window, bool], Follower] = {}
        theirs = like._template if like else template
        if like and theirs.spins == template.spins and set(theirs.terms) <= set(template.terms):
            embedding = np.array([[float(x == y) for y in template.terms] for x in theirs.terms])
            for key, follower in like._followers.items():
                self._follower(*key).inherit(follower, embedding)
            if not (self.is_exact or like.is_exact):
                self._quality = like._quality
                for quality, warm in self._warm.items():
                    warm.inherit(like._warm[quality], template, embedding)

    def __call__(
        self,
        hamiltonian: Hamiltonian,
        window: Window,
        *,
        rough: bool = False,
        progress: Progress = silent,
    ) -> Excitations:
        if self.effort < _FOLLOWED_FROM or node_count(_seen(window, rough)) > _MOST_NODES:
            return super().__call__(hamiltonian, window, rough=rough, progress=progress)
        return self._follower(window, rough)(hamiltonian.coefficients)

    def fit_cost(self) -> Cost:
        """Of a whole fit, whose couplings are not known yet."""
        seconds, memory = self.cost(self._template, Window(1.0, 1.0))
        return Cost(seconds * (_EXACT_SOLUTIONS if self.is_exact else _MPS_SOLUTIONS), memory)

    def recheck(self) -> bool:
        """Make the next solution a full one, whose convergence is checked. False if all are."""
        for (_, rough), follower in self._followers.items():
            if not rough:
                follower.restart(drafts_lend=self._template.n_sites > _CONVERGED_SLOPES_UP_TO)
        if not self.is_exact:
            draft = self._warm[_Quality.DRAFT] if self._quality is _Quality.DRAFT else None
            self._warm[_Quality.CONVERGED].recheck(draft)
        self._quality = _Quality.CONVERGED
        return not self.is_exact or any(not rough for _, rough in self._followers)

    def _follower(self, window: Window, rough: bool) -> Follower:
        for (known, is_rough), follower in self._followers.items():
            # A later fit of the same data may see them binned, and so a little shorter.
            is_within = _SHORTEST * known.max_energy <= window.max_energy <= known.max_energy
            is_alike = replace(window, max_energy=known.max_energy) == known
            if is_within and is_alike and is_rough == rough:
                return follower
        solve, grid = partial(self._at, window, rough), grid_for(_seen(window, rough))
        follower = Follower(solve, grid, self._allowed_error(rough), has_drafts=not self.is_exact)
        self._followers[window, rough] = follower
        return follower

    def _at(self, window: Window, rough: bool, coefficients: Array, draft: bool) -> Excitations:
        quality = _Quality.ROUGH if rough else _Quality.DRAFT if draft else _Quality.CONVERGED
        hamiltonian = replace(self._template, coefficients=coefficients)
        return self._under_tip(hamiltonian, window, quality, silent)


def _seen(window: Window, rough: bool) -> Window:
    return replace(window, resolution=window.resolution / _ROUGH_SHARPNESS) if rough else window
