"""The verb `simulate`, for both halves of the package."""

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from hamfit.core.arguments import listener
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, forecast, silent
from hamfit.core.pulse import pulsing
from hamfit.core.spectra import Spectra
from hamfit.spins.model.chain import Chain
from hamfit.spins.solvers.choice import EXACT_MAP_UP_TO, Solver
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.fitted import FittedSTM
from hamfit.spins.stm.instrument import STM

if TYPE_CHECKING:
    from hamfit.particles.model import Particle


@overload
def simulate(
    model: Chain, stm: STM | FittedSTM, *, solver: str = ..., progress: Progress = ...
) -> Spectra: ...
@overload
def simulate(model: "Particle", x: ArrayLike, /) -> Density: ...
def simulate(
    model: Any, stm: Any, *, solver: str = "auto", progress: Progress = silent
) -> Spectra | Density:
    """What a measurement of `model` would give, as the type that `fit` takes.

    A `Chain` and an `STM` give dI/dV at every site: a step at each excitation, of weight
    Σ_α |⟨f|S_n^α|i⟩|² / 3. A fit's `result.stm` serves as well. A single `Particle` and an axis,
    or a tuple of axes, give the density of its state, between hard walls at the axes' ends.

    >>> spectra = simulate(Chain(4, J=[36, 41, 38]), STM(range(100), temperature=4.5))
    >>> spectra.didv.shape
    (4, 100)
    """
    if isinstance(model, Chain) and isinstance(stm, STM | FittedSTM):
        return _spectra(model, stm, solver, listener(progress))
    from hamfit.particles.model import Particle

    if not isinstance(model, Particle) or isinstance(stm, STM | FittedSTM):
        raise HamfitError("simulate takes a Chain and an STM, or a Particle and its positions.")
    return model.density(stm)


def _spectra(model: Chain, stm: STM | FittedSTM, solver: str, progress: Progress) -> Spectra:
    hamiltonian, window = model.hamiltonian(), stm.window
    solve = Solver(hamiltonian, window, solver, EXACT_MAP_UP_TO)
    cost = solve.cost(hamiltonian, window)._asdict()
    with pulsing(progress, "Solving the model") as progress:
        remedy = "Use fewer sites, or lower `temperature`."
        forecast(progress, "This simulation", **cost, remedy=remedy)
        return stm.record(solve(hamiltonian, window), Elements(hamiltonian, window))
