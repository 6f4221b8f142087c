"""The quantum potential neural network, for exact data, and the experiments of its paper."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.waves import WaveFunction, Wigner

if TYPE_CHECKING:
    from hamfit.papers.qpnn.learn import Learnt
    from hamfit.papers.qpnn.result import PaperRun


def learn_potential(
    given: Callable[..., Array] | Density | WaveFunction | Wigner,
    kind: str = "density",
    *,
    x: ArrayLike | None = None,
    t: tuple[float, float] | None = None,
    p: tuple[float, float] | None = None,
    anchor: tuple[ArrayLike, float] | None = None,
    order: int | None = None,
    mass: float = 1,
    solver: str = "fast",
    epochs: int = 500,
    seed: int = 0,
) -> "Learnt":
    """A network for the potential behind exact data, with ħ = 1. For measured data, use `fit`.

    `given` is sampled data, or a function of arrays of this `kind`: a "density" ρ(x, ...), a
    "wave_function" ψ(x, ...) or ψ(x, ..., t), or a "wigner" function W(x, p, t). A function needs
    the ranges `x` (one pair, or a pair per axis), `t` and `p` that it takes.

    The loss is ‖∇(U − ∇²a/2ma)‖² + (U(x₀) − y)² for a = √ρ or a = ψ; ‖U − Re[(iψ_t + ∇²ψ/2m)/ψ]‖²
    for ψ in time; and for W, the residual of the Wigner-Moyal equation and the anchor.

    `anchor` is (point, value). `order` cuts the Wigner-Moyal series after k = 0 or 1; by default
    it is not cut. `solver="adam"` trains every weight as the paper does, for `epochs` epochs.
    """
    from hamfit.papers.qpnn.learn import Method, learn, sample

    if callable(given):
        if x is None:
            raise HamfitError("A function needs its domain, such as x=(-5, 5).")
        given = sample(given, kind, x, t, p)
    if not isinstance(given, Density | WaveFunction | Wigner) or given.length_unit:
        raise HamfitError(
            "The network takes a function, or a Density, WaveFunction or Wigner with no units."
        )
    return learn(given, anchor, order, mass, Method(solver, epochs, seed))


def run_paper(
    names: Sequence[str] = (), *, recipe_epochs: int | None = None, progress: Progress = silent
) -> "PaperRun":
    """The named experiments, or all. With `recipe_epochs`, the paper's Adam recipe runs too."""
    from hamfit.papers.qpnn.experiments import EXPERIMENTS

    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise HamfitError(f"There is no experiment {unknown[0]!r}, only {', '.join(EXPERIMENTS)}.")
    from hamfit.papers.qpnn.result import PaperRun
    from hamfit.papers.qpnn.run import run_experiment

    names, outcomes = list(dict.fromkeys(names or EXPERIMENTS)), []
    for done, name in enumerate(names):
        progress(name, done / len(names))
        outcomes.append(run_experiment(name, recipe_epochs))
    return PaperRun(
        status="ok",
        message=f"Ran {len(names)} of {len(EXPERIMENTS)} experiments on their exact inputs.",
        source="QPNN paper",
        settings={"experiments": names, "recipe_epochs": recipe_epochs},
        outcomes=tuple(outcomes),
    )
