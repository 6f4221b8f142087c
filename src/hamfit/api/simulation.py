"""From a spin Hamiltonian to spectra."""

from hamfit.core.progress import Progress, silent
from hamfit.core.spectra import Spectra
from hamfit.spins.exact.triples import triples
from hamfit.spins.instrument import STM
from hamfit.spins.model import Chain
from hamfit.spins.solvers import EXACT_MAP_UP_TO, Solver


def simulate(
    model: Chain, stm: STM, *, solver: str = "auto", progress: Progress = silent
) -> Spectra:
    """dI/dV at every site: a step at each excitation, of weight Σ_α |⟨f|S_n^α|i⟩|² / 3.

    >>> spectra = simulate(Chain(4, J=[36, 41, 38]), STM(range(100), temperature=4.5))
    >>> spectra.didv.shape
    (4, 100)
    """
    hamiltonian, window = model.hamiltonian(), stm.window
    solve = Solver(hamiltonian, window, solver, EXACT_MAP_UP_TO)
    third_order = triples(hamiltonian, window) if stm.kondo else None
    excitations = solve(hamiltonian, window, progress=progress)
    return stm.record(excitations, third_order)
