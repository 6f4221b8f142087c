"""The verb `fit`, for both halves of the package."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from hamfit.api.networks import network_fit, predict_folded
from hamfit.api.potentials import fit_potential
from hamfit.core.arguments import as_path, listener, number, site_list
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra
from hamfit.core.waves import Measurement
from hamfit.networks.prediction import Prediction
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.plausibility import checked, rejected
from hamfit.spins.fit.refine import refine
from hamfit.spins.fit.search import search
from hamfit.spins.fit.summary import summarise
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import SpinFit
from hamfit.spins.stm.instrument import check_condition

if TYPE_CHECKING:
    from hamfit.particles.model import Particle
    from hamfit.particles.result import PotentialFit

# In per cent. The measured chains stay below 1.3.
_MIDDLING_MISFIT = 1.6


@overload
def fit(model: Spectra, **options: Any) -> SpinFit: ...
@overload
def fit(model: Chain, data: Spectra, **options: Any) -> SpinFit: ...
@overload
def fit(model: Measurement, **options: Any) -> "PotentialFit": ...
@overload
def fit(model: "Particle", data: Measurement, **options: Any) -> "PotentialFit": ...
def fit(model: Any, data: Any = None, **options: Any) -> Result:
    """Fit the free parameters of `model` to `data`, and say how well they are known.

    A `Chain` and `Spectra` give a `SpinFit`, with the options of `fit_spins`. A `Particle` and its
    measurement give a `PotentialFit`, with the options of `fit_potential`. Data alone mean the
    commands' default model: a chain with every bond free, or one particle with ħ = m = 1.
    """
    if data is None:
        model, data = None, model
    if isinstance(data, Spectra) and isinstance(model, Chain | None):
        return fit_spins(model, data, **options)
    if not isinstance(data, Measurement) or isinstance(model, Chain):
        raise HamfitError(
            "fit takes a Chain and Spectra (from hamfit.read), or a Particle and its measurement "
            "(from hamfit.read_density)."
        )
    return fit_potential(model, data, **options)


def fit_spins(
    model: Chain | None,
    data: Spectra,
    *,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    skip_sites: int | Iterable[int] = (),
    method: str = "fit",
    network: str | Path | None = None,
    solver: str = "auto",
    overshoot: str = "empirical",
    progress: Progress | None = None,
) -> SpinFit:
    """Fit a spin model to one dI/dV spectrum per site.

    `max_bias` (mV) limits the window. `temperature` (K) and `modulation` (peak mV) override the
    file's; with neither, the steps' width is fitted and nothing is assumed. `skip_sites` stay in
    the chain, unmeasured. `overshoot="third-order"` takes the steps' overshoot and the Kondo
    peak from perturbation theory. A network's answer is one of the fit's starts: the shipped one,
    or the file `network`. `method="network"` returns that answer alone.
    """
    check_choice("method", method, ("fit", "network"))
    check_choice("overshoot", overshoot, ("empirical", "third-order"))
    progress, skip_sites = listener(progress), sorted(set(site_list("skip_sites", skip_sites)))
    network = None if network is None else as_path("network", network)
    data = prepared(data, max_bias, temperature, modulation).skipping(skip_sites)
    unknowns = Unknowns(checked_model(model, data))
    if not len(unknowns):
        raise HamfitError("The model has no Free parameter, so there is nothing to fit.")
    if method == "fit":
        result = _fitted(unknowns, data, network, solver, overshoot == "third-order", progress)
    elif _suits_a_network(unknowns) and len(unknowns) == data.n_sites - 1:
        result = network_fit(data, network)
    else:
        raise HamfitError("A network only gives a chain's bonds, all free. Use --method fit.")
    settings = {
        "max_bias": max_bias,
        "temperature": data.temperature,
        "modulation": data.modulation,
        "skip_sites": skip_sites,
        "method": method,
        "network": None if network is None else str(network),
        "solver": solver,
        "overshoot": overshoot,
    }
    return replace(result, settings=settings)


def _fitted(
    unknowns: Unknowns,
    data: Spectra,
    network: str | Path | None,
    solver: str,
    third_order: bool,
    progress: Progress,
) -> SpinFit:
    experiment = Experiment.of(unknowns.model, data, unknowns.coefficients, solver)
    experiment = replace(experiment, third_order=third_order)
    with small_matrices():
        guess, hints = None, []
        if _suits_a_network(unknowns) or (network and unknowns.is_coupling.all()):
            guess = predict_folded(experiment.folded, network)
            bonds = unknowns.incidence["J"]
            hints = [guess.couplings @ bonds / bonds.sum(axis=0)]
        solution = refine(search(unknowns, [experiment], hints, progress), progress)
        progress("Checking", 0.95)
        result = checked(summarise(solution), solution.state)
    if guess and guess.is_no_chain and network is None:
        result = _doubted(result, guess)
    return _beside(result, guess) if guess and len(unknowns) == data.n_sites - 1 else result


def _suits_a_network(unknowns: Unknowns) -> bool:
    only_bonds = unknowns.is_coupling.all() and np.isnan(unknowns.given).all()
    return unknowns.model.is_heisenberg_chain and bool(only_bonds)


def _doubted(result: SpinFit, guess: Prediction) -> SpinFit:
    """Neither a middling misfit nor the shipped network's alarm condemns a fit, but both do."""
    misfit = result.instrument["misfit beyond noise"].value
    if result.status != "ok" or misfit < _MIDDLING_MISFIT:
        return result
    return rejected(
        result,
        f"it misses them by {misfit:.1f}% of their rise, and to the network {guess.unfamiliar}. "
        "Check the order and number of the sites.",
    )


def _beside(result: SpinFit, guess: Prediction) -> SpinFit:
    """The fit with the network's answer next to it, and a warning where the two disagree."""
    apart = np.abs(result.couplings.value - guess.couplings)
    disagreeing = int(np.sum(apart > 2 * np.hypot(result.couplings.error, guess.errors)))
    warnings = result.warnings
    if disagreeing > 0.1 * len(apart):
        why = f", as {guess.unfamiliar}" if guess.unfamiliar else ""
        warnings += (
            f"The network and the fit disagree on {disagreeing} of {len(apart)} couplings by more "
            f"than two combined errors{why}. Only the fit was checked against the data.",
        )
    return replace(
        result, network=Estimate(guess.couplings, guess.errors, "meV"), warnings=warnings
    )


def prepared(
    data: Spectra, max_bias: float | None, temperature: float | None, modulation: float | None
) -> Spectra:
    """The spectra within the window, under the stated conditions."""
    if data.not_a_chain:
        raise HamfitError(data.not_a_chain)
    if temperature is not None:
        check_condition("temperature", temperature, 1000, "K")
        data = replace(data, temperature=temperature)
    if modulation is not None:
        check_condition("modulation", modulation, 1000, "mV")
        data = replace(data, modulation=modulation)
    return data if max_bias is None else data.within(number("max_bias", max_bias))


def checked_model(model: Chain | None, data: Spectra) -> Chain:
    if model is None and data.n_sites < 2:
        raise HamfitError(
            "There is one spectrum, and a chain needs one per site. Give the folder or table "
            "that holds all sites, or describe a single spin with --model."
        )
    model = model or Chain(data.n_sites)
    if model.n_sites != data.n_sites:
        raise HamfitError(
            f"The model has {model.n_sites} sites and the data have {data.n_sites}. "
            "A site that was not measured needs a row of NaN."
        )
    return model


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HamfitError(f"The {name} is {value!r}; choose {' or '.join(choices)}.")
