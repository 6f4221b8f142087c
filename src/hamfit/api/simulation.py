"""From a spin Hamiltonian to spectra."""

from pathlib import Path

from hamfit.core.spectra import Spectra
from hamfit.spins.instrument import STM
from hamfit.spins.model import Chain
from hamfit.spins.solvers import Solver


def simulate(model: Chain, stm: STM, *, solver: str = "auto") -> Spectra:
    """dI/dV at every site: a step at each excitation, of weight Σ_α |⟨f|S_n^α|i⟩|² / 3.

    >>> spectra = simulate(Chain(4, J=[36, 41, 38]), STM(range(100), temperature=4.5))
    >>> spectra.didv.shape
    (4, 100)
    """
    hamiltonian = model.hamiltonian()
    return stm.record(Solver(hamiltonian, stm.window, solver)(hamiltonian, stm.window))


def example_path() -> Path:
    """A simulated eight-site chain that ships with the package."""
    return Path(__file__).parents[1] / "examples" / "simulated_chain.csv"
