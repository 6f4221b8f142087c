"""The choice between solvers."""

from dataclasses import replace
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins import tip_field
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers import exact, segments
from hamfit.spins.solvers.costs import Cost, exact_cost, mps_cost, mps_hardness, segments_cost
from hamfit.spins.solvers.following import Accuracy, Follower
from hamfit.spins.solvers.merging import grid_for, node_count
from hamfit.spins.solvers.observables import Observables
from hamfit.spins.solvers.symmetry import invariance

# Past these numbers of states the MPS solver is chosen. A fit repeats the work many times, and
# keeps several solutions in memory.
EXACT_MAP_UP_TO = 45_000
EXACT_FIT_UP_TO = 20_000
# A site takes the MPS solver as long as this many states take the exact one.
_EFFORT_PER_SITE = 1000

# In full steps, what a short cut may add: to an exact map, to one from the MPS solver, to a draft
# of that, and to a rough one.
_EXACT_ERROR, _LONG_ERROR, _DRAFT_ERROR, _ROUGH_ERROR = 1e-3, 3e-3, 0.01, 0.02
# A segment has this many times fewer states in a sector than the whole, within these bounds.
_SEGMENT_GAIN, _SEGMENT_STATES = 3, (100, 300)
# A fit follows a model linearly from this effort on, unless its steps need too fine a grid.
_FOLLOWED_FROM, _MOST_NODES = 600, 3000
# A search sees steps up to this much sharper than the resolution that it asks for.
_ROUGH_SHARPNESS = 3
# The MPS solver resolves this share of the largest coefficient at no extra cost, so that one draft
# serves a search and the fit that follows. It serves resolutions within these factors of its own.
# The longest chains are never resolved so finely.
_DRAFT_RESOLUTION, _DRAFT_SERVES, _DRAFT_RESOLUTION_A_SITE = 0.06, (0.55, 3.0), 0.001
# A window down to this share of a known one is served by its solutions.
_SHORTEST = 0.9
# A fit takes as long as this many solutions: from a network's start, and after a search. Its
# slopes and its own algebra take this much more memory.
_GUIDED_FIT, _SEARCHED_FIT, _FIT_MEMORY = 4.5, 12, 1.8


class Solver:
    """Solves one model again and again, as its coefficients change."""

    _is_for_fit = False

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
        self._may_cut = name != "mps"
        self._segment_length = {True: 0, False: 0}
        """Rough and not. It never falls, since a fit would stall at the step in the map."""
        if not self.is_exact:
            from hamfit.spins.solvers import mps

            reason = mps.refusal(hamiltonian, window)
            if reason and not self._may_fall_back:
                raise HamfitError(reason if name == "mps" else f"{too_large} {reason}")
            self.is_exact = bool(reason)
            self._warm = {rough: mps.WarmStart() for rough in (True, False)}
        # Larger spins have low multiplets, at a chain's ends, and each has a spectrum of its own.
        is_isotropic = invariance(hamiltonian.spins, hamiltonian.terms).isotropic
        channels = 4 if is_isotropic and min(hamiltonian.spins) > 0.5 else 1
        as_mps = round(_EFFORT_PER_SITE * hamiltonian.n_sites * mps_hardness(hamiltonian))
        self.effort = states * channels if self.is_exact else as_mps
        """Roughly proportional to the time of one solution."""

    def __call__(
        self, hamiltonian: Hamiltonian, window: Window, *, rough: bool = False
    ) -> Excitations:
        """`rough` allows an error of a few per cent of a step."""
        return tip_field.excitations(partial(self._solve, window=window, rough=rough), hamiltonian)

    def cost(self, hamiltonian: Hamiltonian, window: Window) -> Cost:
        """Of one solution."""
        if segments.is_warm(hamiltonian, window) and self._segment_lengths(hamiltonian, window):
            return segments_cost(hamiltonian)
        return (exact_cost if self.is_exact else mps_cost)(hamiltonian, window)

    def observables(self, hamiltonian: Hamiltonian, along: Array) -> Observables:
        """The levels and the ground state, with derivatives along rows of direction × term."""
        if self.is_exact:
            return exact.observables(hamiltonian, along)
        from hamfit.spins.solvers import mps

        return mps.observables(hamiltonian, along, self._warm[False])

    def _allowed_error(self, rough: bool) -> float:
        return _ROUGH_ERROR if rough else _EXACT_ERROR if self.is_exact else _LONG_ERROR

    def _segment_lengths(self, hamiltonian: Hamiltonian, window: Window) -> range:
        most = int(np.clip(self.effort / _SEGMENT_GAIN, *_SEGMENT_STATES))
        is_worth_it = self._may_cut and self.effort > most
        return segments.lengths(hamiltonian, window, most) if is_worth_it else range(0)

    def _solve(self, hamiltonian: Hamiltonian, window: Window, rough: bool) -> Excitations:
        lengths, error = self._segment_lengths(hamiltonian, window), self._allowed_error(rough)
        least = self._segment_length[rough]
        if not (cut := lengths and segments.solve(hamiltonian, window, lengths, error, least)):
            return self._whole(hamiltonian, window, rough)
        warm, self._segment_length[rough] = cut
        # Only the gap is wanted of the whole, and the lowest level converges first.
        coarse = Window(window.max_energy, max(window.resolution, window.max_energy / 100))
        cold = self._whole(hamiltonian, coarse, rough or not self.is_exact)

        def slopes(along: Array | None = None) -> Slopes:
            return replace(warm.slopes(along), gap=cold.slopes(along).gap)

        return replace(warm, gap=cold.gap, slopes=slopes)

    def _whole(self, hamiltonian: Hamiltonian, window: Window, rough: bool) -> Excitations:
        exactly = partial(exact.solve, hamiltonian, window, rough=rough, for_fit=self._is_for_fit)
        if self.is_exact:
            return exactly()
        from hamfit.spins.solvers import mps

        try:
            return mps.solve(
                hamiltonian,
                replace(window, temperature=0.0) if rough else window,
                warm=self._warm[rough],
                tolerance=mps.ROUGH if rough else mps.TOLERANCE,
                # The tolerance holds for the sharpest step, and measured ones widen with energy.
                safety=1.0 if self._is_for_fit else mps.SAFETY,
            )
        except HamfitError:
            if not self._may_fall_back:
                raise
            return exactly()


class FitSolver(Solver):
    """Spares a fit most solutions of a costly model. The MPS solver gives drafts until `recheck`.

    `like` has solved the same measurement with some of these terms, and lends what it knows.
    """

    _is_for_fit = True

    def __init__(self, template: Hamiltonian, name: str, like: "FitSolver | None" = None) -> None:
        super().__init__(template, Window(1.0, 1.0), name, EXACT_FIT_UP_TO)
        self._template, self._is_drafting = template, not self.is_exact
        self._followers: dict[tuple[Window, bool], Follower] = {}
        theirs = like._template if like else template
        if like and theirs.spins == template.spins and set(theirs.terms) <= set(template.terms):
            embedding = np.array([[float(x == y) for y in template.terms] for x in theirs.terms])
            for key, follower in like._followers.items():
                self._follower(*key).inherit(follower, embedding)
            self._is_drafting &= like._is_drafting
            self._segment_length |= like._segment_length
            if not (self.is_exact or like.is_exact):
                for rough, warm in self._warm.items():
                    warm.inherit(like._warm[rough], template, embedding)

    def __call__(
        self, hamiltonian: Hamiltonian, window: Window, *, rough: bool = False
    ) -> Excitations:
        seen, error = _seen(window, rough), self._allowed_error(rough)
        is_draft = (rough and not self.is_exact) or self._is_drafting
        if is_draft := is_draft and not self._segment_lengths(hamiltonian, window):
            error = max(error, _DRAFT_ERROR)
        if self.effort < _FOLLOWED_FROM or node_count(seen) > _MOST_NODES:
            return super().__call__(hamiltonian, window, rough=rough or is_draft)
        if is_draft:
            window = self._draft_window(hamiltonian, seen)
        follower = self._follower(window, rough or is_draft)
        return follower(hamiltonian.coefficients, Accuracy(error, seen.resolution))

    def fit_cost(self, hamiltonian: Hamiltonian, window: Window, *, is_guided: bool) -> Cost:
        """Of a whole fit that ends near this Hamiltonian."""
        usual = replace(window, resolution=_usual_resolution(hamiltonian))
        seconds, memory = self.cost(hamiltonian, usual)
        return Cost(seconds * (_GUIDED_FIT if is_guided else _SEARCHED_FIT), _FIT_MEMORY * memory)

    def recheck(self) -> bool:
        """Make the next solution a full one, whose convergence is checked. False if all are."""
        for (_, rough), follower in self._followers.items():
            if not rough:
                follower.restart()
        if not self.is_exact:
            self._warm[False].recheck(self._warm[True] if self._is_drafting else None)
        self._is_drafting = False
        return not self.is_exact or any(not rough for _, rough in self._followers)

    def _draft_window(self, hamiltonian: Hamiltonian, seen: Window) -> Window:
        finest = seen.resolution * node_count(seen) / _MOST_NODES
        wanted = min(seen.resolution, max(_usual_resolution(hamiltonian), finest))
        known = (x.resolution for x, rough in self._followers if rough and not x.temperature)
        serving = (x for x in known if _DRAFT_SERVES[0] <= wanted / x <= _DRAFT_SERVES[1])
        return Window(seen.max_energy, next(serving, wanted))

    def _follower(self, window: Window, rough: bool) -> Follower:
        for (known, is_rough), follower in self._followers.items():
            # A later fit of the same data may see them binned, and so a little shorter.
            is_within = _SHORTEST * known.max_energy <= window.max_energy <= known.max_energy
            is_alike = replace(window, max_energy=known.max_energy) == known
            if is_within and is_alike and is_rough == rough:
                return follower

        def solve(coefficients: Array) -> Excitations:
            hamiltonian = replace(self._template, coefficients=coefficients)
            return Solver.__call__(self, hamiltonian, window, rough=rough)

        is_sharp = not (self.is_exact or window.temperature)
        self._followers[window, rough] = Follower(
            solve, grid_for(_seen(window, rough and not is_sharp))
        )
        return self._followers[window, rough]


def _usual_resolution(hamiltonian: Hamiltonian) -> float:
    share = max(_DRAFT_RESOLUTION, _DRAFT_RESOLUTION_A_SITE * hamiltonian.n_sites)
    return share * float(np.abs(hamiltonian.coefficients).max()) * 2 * max(hamiltonian.spins)


def _seen(window: Window, rough: bool) -> Window:
    return replace(window, resolution=window.resolution / _ROUGH_SHARPNESS) if rough else window
