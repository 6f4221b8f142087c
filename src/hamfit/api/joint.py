"""The verb `fit_jointly`: one Hamiltonian for several measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hamfit.api.spin_settings import SpinSettings, field_of
from hamfit.core.arguments import listener
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.pulse import pulsing
from hamfit.core.spectra import Spectra
from hamfit.networks.guesses import guess_for, hints_from
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.fit.joint import fit_together
from hamfit.spins.fit.problem import Placement, Problem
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
    skip_sites: int | Iterable[int] = (),
    weights: Sequence[float] | Literal["free"] | None = None,
    tip_gap: float | None = None,
    sample_gap: float | None = None,
    overshoot: str = "empirical",
    without: str | Iterable[str] = (),
    solver: str = "auto",
    progress: Progress | None = None,
) -> JointFit:
    """Fit one model to several measurements, each with its own gains, widths and noise.

    The likelihood is the product of the measurements' own. `sites` lists, for each, which of the
    model's sites its spectra belong to; the others carry no spin in it. Without `sites`, chains of
    different lengths are placed within the longest by their couplings. `fields` gives each its
    field in tesla, in place of the model's or the file's. With no model, the measurements are parts
    of a chain with every bond free. The other options are those of `fit`, and hold for each.

    >>> import hamfit as hf
    >>> stm = hf.STM(range(100), width=1.5, noise=0.002)
    >>> chains = hf.Chain(4, [31, 44, 36]), hf.Chain(6, [40, 34, 36, 44, 31])
    >>> hf.fit_jointly([hf.simulate(chain, stm) for chain in chains]).sites[0]
    (6, 5, 4, 3)
    """
    given, spectra = (None, model) if data is None else (model, data)
    if not (
        isinstance(given, Chain | None)
        and isinstance(spectra, Sequence)
        and all(isinstance(each, Spectra) for each in spectra)
    ):
        raise HamfitError("fit_jointly takes a Chain, and a list of Spectra (from hamfit.read).")
    progress = listener(progress)
    if not 2 <= len(spectra) <= MAX_MEASUREMENTS:
        raise HamfitError(
            f"A joint fit takes 2 to {MAX_MEASUREMENTS} measurements, not {len(spectra)}."
        )
    if (total := sum(each.n_sites for each in spectra)) > MAX_SPECTRA:
        raise HamfitError(f"These are {total} spectra, and a joint fit takes {MAX_SPECTRA}.")
    settings = SpinSettings.among(locals())
    # Chains of other lengths are pieces of the model, but single spectra are all of the whole.
    are_whole = given and sites is None and (skip_sites or all(x.n_sites == 1 for x in spectra))
    settings = settings.suiting(given, spectra) if are_whole else settings
    spectra = [settings.prepared(each, given if are_whole else None) for each in spectra]
    covered = _covered(sites, spectra)
    last = max(map(max, covered))
    whole = given.sized(last) if given else Chain(max(2, last))
    if last > whole.n_sites:
        raise HamfitError(f"A measurement reaches site {last}, and the model has {whole.n_sites}.")
    if fields is not None or whole.states("field"):
        spectra = [each.answered("field") for each in spectra]
    if fields is None:
        fields = [field_of(whole, each) for each in spectra]
    placements = list(map(Placement, covered, _one_each(fields, spectra, "field")))
    spectra, placements, copies = _without_copies(spectra, placements)
    problem = Problem.joint(whole, spectra, placements, solver, settings.stated)
    with small_matrices(), pulsing(progress, "Fitting") as progress:
        must_align = sites is None and _needs_aligning(whole, covered)
        result = fit_together(
            problem, lambda own: hints_from(guess_for(own), own), progress, must_align=must_align
        )
    return replace(result, settings=settings.to_dict(), warnings=(*copies, *result.warnings))


def _one_each(values: Any, spectra: list[Spectra], noun: str) -> list[Any]:
    values = list(values) if isinstance(values, Iterable) else [values]
    if len(values) != len(spectra):
        raise HamfitError(
            f"There are {len(spectra)} measurements, and a {noun} for {len(values)}. Give one "
            "for each, in the same order."
        )
    return values


def _without_copies(
    spectra: list[Spectra], placements: list[Placement]
) -> tuple[list[Spectra], list[Placement], list[str]]:
    """With a warning for each copy, which would shrink the errors."""
    keys = [(x.didv.tobytes(), repr(y)) for x, y in zip(spectra, placements, strict=True)]
    firsts = [keys.index(key) for key in keys]
    warnings = [
        f"Input {index + 1} is a copy of input {first + 1}, and was left out."
        for index, first in enumerate(firsts)
        if first < index
    ]
    kept = sorted(set(firsts))
    return [spectra[n] for n in kept], [placements[n] for n in kept], warnings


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


def _needs_aligning(model: Chain, covered: list[tuple[int, ...]]) -> bool:
    lengths = list(map(len, covered))
    if min(lengths) == model.n_sites:
        return False
    unknowns = Unknowns(model)
    spread = unknowns.spread(np.sqrt(np.arange(2, len(unknowns) + 2))) | {"spin": model.spins}
    varying = {name for name, values in spread.items() if len(set(values)) > 1}
    is_found = (
        max(lengths) == model.n_sites
        and not model.has_free_spin
        and min(lengths) > 1
        and unknowns.incidence["J"].any(axis=1).all()
    )
    # In a chain that is the same all along, it does not matter where a piece lies.
    if model.shape == "chain" and (not varying or (varying == {"J"} and is_found)):
        return bool(varying)
    raise HamfitError(
        "The measurements hold different sites, so say which coincide: give each its site numbers "
        "in the whole model, with `covers`."
    )
