"""The verb `fit_jointly`: one Hamiltonian for several measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hamfit.api.fitting import prepared
from hamfit.core.arguments import listener
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.spectra import Spectra
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.fit.joint import JointProblem, Measurement
from hamfit.spins.joint import JointFit
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns

MAX_MEASUREMENTS = 30
MAX_SPECTRA = 300


def fit_jointly(
    model: Chain | Sequence[Spectra] | None,
    data: Sequence[Spectra] | None = None,
    *,
    sites: Sequence[Iterable[int]] | None = None,
    fields: Sequence[float | Sequence[float]] | None = None,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    solver: str = "auto",
    progress: Progress | None = None,
) -> JointFit:
    """Fit one model to several measurements, each with its own gains, widths and noise.

    `sites` lists, for each measurement, which of the model's sites its spectra belong to. The
    other sites carry no spin in it. `fields` gives each its field in tesla, in place of the
    model's. With no model, the measurements are parts of a chain with every bond free. The
    other options are those of `fit`.
    """
    given, spectra = (None, model) if data is None else (model, data)
    if not (
        isinstance(given, Chain | None)
        and isinstance(spectra, Sequence)
        and all(isinstance(each, Spectra) for each in spectra)
    ):
        raise HamfitError("fit_jointly takes a Chain, and a list of Spectra (from hamfit.read).")
    progress = listener(progress)
    check_count(len(spectra))
    if (total := sum(each.n_sites for each in spectra)) > MAX_SPECTRA:
        raise HamfitError(f"These are {total} spectra, and a joint fit takes {MAX_SPECTRA}.")
    spectra = [prepared(each, max_bias, temperature, modulation) for each in spectra]
    covered = _covered(sites, spectra)
    whole = given or Chain(max(2, *map(max, covered)))
    _check_sites(whole, covered, stated=sites is not None)
    applied = (
        [whole.field] * len(spectra) if fields is None else _one_each(fields, spectra, "field")
    )
    measurements = [Measurement(*parts) for parts in zip(spectra, covered, applied, strict=True)]
    problem = JointProblem(whole, measurements, solver)
    if not len(problem.unknowns):
        raise HamfitError("The model has no Free parameter, so there is nothing to fit.")
    with small_matrices():
        result = problem.solve(progress)
    settings = {
        "max_bias": max_bias,
        "temperature": temperature,
        "modulation": modulation,
        "solver": solver,
    }
    return replace(result, settings=settings)


def check_count(count: int) -> None:
    if not 2 <= count <= MAX_MEASUREMENTS:
        raise HamfitError(f"A joint fit takes 2 to {MAX_MEASUREMENTS} measurements, not {count}.")


def _one_each(values: Any, spectra: list[Spectra], noun: str) -> list[Any]:
    values = list(values) if isinstance(values, Iterable) else [values]
    if len(values) != len(spectra):
        raise HamfitError(
            f"There are {len(spectra)} measurements, and a {noun} for {len(values)}. Give one "
            "for each, in the same order."
        )
    return values


def _covered(sites: Any, spectra: list[Spectra]) -> list[tuple[int, ...]]:
    if sites is None:
        return [tuple(range(1, each.n_sites + 1)) for each in spectra]
    covered = []
    for number, listed in enumerate(_one_each(sites, spectra, "list of sites"), 1):
        own, count = list(listed) if isinstance(listed, Iterable) else [listed], spectra[number - 1]
        whole = all(isinstance(site, int | np.integer) and site >= 1 for site in own)
        if not whole or not len(set(own)) == len(own) == count.n_sites:
            raise HamfitError(
                f"Measurement {number} has {count.n_sites} spectra, so it needs as many different "
                f"site numbers, from 1 up. It was given {own}."
            )
        covered.append(tuple(map(int, own)))
    return covered


def _check_sites(model: Chain, covered: list[tuple[int, ...]], *, stated: bool) -> None:
    if (last := max(map(max, covered))) > model.n_sites:
        raise HamfitError(f"A measurement reaches site {last}, and the model has {model.n_sites}.")
    if stated or all(len(sites) == model.n_sites for sites in covered):
        return
    # In a chain that is the same all along, it does not matter where a piece lies.
    unknowns = Unknowns(model)
    spread = unknowns.spread(np.sqrt(np.arange(2, len(unknowns) + 2)))
    differs = any(len(set(values)) > 1 for values in (model.spins, *spread.values()))
    if differs or model.shape != "chain":
        raise HamfitError(
            "The measurements hold different sites, so say which coincide: give each its site "
            "numbers in the whole chain, as in --covers 3-6 --covers 1-8, or "
            "sites=[range(3, 7), range(1, 9)]."
        )
