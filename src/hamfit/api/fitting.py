"""The verb `fit`, for both halves of the package."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from hamfit.api.potentials import fit_potential
from hamfit.api.spin_settings import SpinSettings, check_choice
from hamfit.core.arguments import as_path, listener
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.pulse import pulsing
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra
from hamfit.core.waves import Measurement
from hamfit.networks.answers import checked_against, network_fit
from hamfit.networks.guesses import beside, guess_for, hints_from
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.readings import best_reading
from hamfit.spins.fit.resonance import fit_resonance
from hamfit.spins.fit.summary import checked_fit
from hamfit.spins.model.chain import Chain
from hamfit.spins.result import SpinFit

if TYPE_CHECKING:
    from hamfit.particles.model import Particle
    from hamfit.particles.result import PotentialFit


@overload
def fit(model: Spectra, **options: Any) -> SpinFit: ...
@overload
def fit(model: Chain, data: Spectra, **options: Any) -> SpinFit: ...
@overload
def fit(model: Measurement, **options: Any) -> "PotentialFit": ...
@overload
def fit(model: "Particle", data: Measurement, **options: Any) -> "PotentialFit": ...
def fit(  # type: ignore[misc]  # The overloads only tie the result to the data.
    model: Any,
    data: Any = None,
    *,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    skip_sites: int | Iterable[int] = (),
    weights: Sequence[float] | Literal["free"] | None = None,
    tip_gap: float | None = None,
    sample_gap: float | None = None,
    overshoot: str = "empirical",
    without: str | Iterable[str] = (),
    solver: str = "auto",
    method: str = "fit",
    network: str | Path | None = None,
    blur: float | str | Sequence[float | str] = 0,
    background: float | None = None,
    pixel_size_error: float | str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Fit the free parameters of `model` to `data`, and say how well they are known.

    A `Chain` and `Spectra` give a `SpinFit`. Site n shows dI/dV ∝ Σ_if p_i Σ_α |⟨f|S_n^α|i⟩|²
    Θ(|eV| − E_f + E_i), through a line shape and a background that are fitted too. A `Particle` and
    its measurement give a `PotentialFit`, with the options `blur`, `background` and
    `pixel_size_error` of `fit_potential`.

    Args:
        model: It may be left out. Spectra then mean an open chain of spins 1/2 with every bond
            free, and one spectrum a pair. Other data mean one particle with ħ = m = 1.
        data: From `read`, `read_density` or `simulate`.
        max_bias: The window, in mV.
        temperature: In K, in place of the file's. With neither, the steps' width is fitted.
        modulation: The lock-in's peak amplitude in mV, likewise.
        skip_sites: These stay in the chain, unmeasured. The data may lack their rows.
        weights: Each site's share in one spectrum that sums over them. By default, fitted.
        tip_gap: A superconducting tip's gap in meV. By default the fit looks for one.
        sample_gap: The same for the sample.
        overshoot: "third-order" takes it and the Kondo peak from perturbation theory.
        without: The names of effects of the measurement that are switched off.
        solver: "exact" or "mps". By default the chain's size decides.
        method: "network" returns a trained network's couplings, which otherwise start the fit.
        network: A file from `train`, in place of the shipped network.
        progress: Called with the stage and the fraction done.

    >>> import hamfit as hf
    >>> data = hf.simulate(hf.Chain(4, J=[36, 41, 38]), hf.STM(range(100), width=1.5))
    >>> hf.fit(data)["J"].value.round()
    array([36., 41., 38.])
    """
    given, defaults = locals(), fit.__kwdefaults__ or {}
    options = {
        name: given[name] for name, default in defaults.items() if given[name] is not default
    }
    if data is None:
        model, data = None, model
    half: Callable[..., Result]
    imaging = {"blur", "background", "pixel_size_error"}
    if isinstance(data, Spectra) and isinstance(model, Chain | None):
        half, foreign = fit_spins, options.keys() & imaging
    elif isinstance(data, Measurement) and not isinstance(model, Chain):
        half, foreign = fit_potential, options.keys() - imaging - {"progress"}
    else:
        raise HamfitError(
            "fit takes a Chain and Spectra (from hamfit.read), or a Particle and its measurement "
            "(from hamfit.read_density)."
        )
    if foreign:
        raise HamfitError(f"A fit to {type(data).__name__} takes no `{min(foreign)}`.")
    return half(model, data, **options)


def fit_spins(
    model: Chain | None,
    data: Spectra,
    *,
    method: str = "fit",
    network: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> SpinFit:
    """`fit`, for spectra. `options` are those of `SpinSettings`."""
    check_choice("method", method, ("fit", "network"))
    settings, model, data = SpinSettings(**options).posed(model, data)
    network = None if network is None else as_path("network", network)

    def fitted(model: Chain) -> SpinFit:
        if model.spins == (0.5,) and not model.field_vector.any():  # It shows its Kondo peak alone.
            return fit_resonance(Chain(1, J=0.0), data)
        problem = settings.problem(model, data)
        guess = guess_for(problem, network)
        solution = best_reading(problem, hints_from(guess, problem), report)
        report("Checking", 0.8)
        return beside(checked_fit(Answer.of(solution)), guess)

    with small_matrices(), pulsing(listener(progress), "Fitting") as report:
        if method == "fit":
            result = fitted(model)
        else:
            result = checked_against(network_fit(data, network, model), model, fitted)
    chosen = {"method": method, "network": network and str(network)}
    return replace(result, settings=settings.to_dict(data) | chosen)
