"""The verb `fit`, for both halves of the package."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.spectra import Spectra
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.refine import refine
from hamfit.spins.fit.search import search
from hamfit.spins.fit.summary import summarise
from hamfit.spins.instrument import check_condition
from hamfit.spins.model import Chain
from hamfit.spins.result import SpinFit
from hamfit.spins.unknowns import Unknowns


def fit(model: Any, data: Any = None, **options: Any) -> Any:
    """Fit the free parameters of `model` to `data`, and say how well they are known.

    A `Chain` and `Spectra` give a `SpinFit`, with the options of `fit_spins`; spectra alone mean
    a chain with every bond free. A `Particle` and its measurement give a `PotentialFit`, with the
    options of `fit_potential`.
    """
    if isinstance(model, Spectra) and data is None:
        return fit_spins(None, model, **options)
    if isinstance(model, Chain) and isinstance(data, Spectra):
        return fit_spins(model, data, **options)
    if data is None or isinstance(model, Chain) or isinstance(data, Spectra):
        raise HamfitError(
            "fit takes a Chain and Spectra (from hamfit.read), or a Particle and its measurement."
        )
    from hamfit.api.potentials import fit_potential

    return fit_potential(model, data, **options)


def fit_spins(
    model: Chain | None,
    data: Spectra,
    *,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    skip_sites: Iterable[int] = (),
    method: str = "fit",
    network: str | Path | None = None,
    solver: str = "auto",
    overshoot: str = "empirical",
    progress: Progress = silent,
) -> SpinFit:
    """Fit a spin model to one dI/dV spectrum per site.

    `max_bias` (mV) limits the window. `temperature` (K) and `modulation` (peak mV) override the
    file's; with neither, the steps' width is fitted and nothing is assumed. `skip_sites` stay in
    the chain, unmeasured. `overshoot="third-order"` takes the steps' overshoot and the Kondo
    peak from perturbation theory.
    """
    skip_sites = sorted(set(skip_sites))
    data = prepared(data, max_bias, temperature, modulation).skipping(skip_sites)
    model = checked_model(model, data)
    unknowns = Unknowns(model)
    if not len(unknowns):
        raise HamfitError("The model has no Free parameter, so there is nothing to fit.")
    experiment = Experiment.of(
        model, data, lambda x: model.coefficients(unknowns.spread(x)), solver
    )
    check_choice("overshoot", overshoot, ("empirical", "third-order"))
    experiment = replace(experiment, third_order=overshoot == "third-order")
    # The matrices are small: more threads only wait for one another.
    with threadpool_limits(1 if experiment.solver.effort < 10_000 else None):
        result = summarise(refine(search(unknowns, [experiment], [], progress), progress))
    settings = {
        "max_bias": max_bias,
        "temperature": data.temperature,
        "modulation": data.modulation,
        "skip_sites": [int(site) for site in skip_sites],
        "method": method,
        "network": None if network is None else str(network),
        "solver": solver,
        "overshoot": overshoot,
    }
    return replace(result, settings=settings)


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
    return data if max_bias is None else data.within(max_bias)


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
