"""The verb `compare`: which pattern of couplings do the spectra support?"""

from collections.abc import Iterable
from dataclasses import replace

from hamfit.api.fitting import checked_model, prepared
from hamfit.core.arguments import listener, site_list
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.spectra import Spectra
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.fit.compare import candidates, fit_candidates, probabilities
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.plausibility import checked
from hamfit.spins.fit.summary import summarise
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns


def compare(
    data: Spectra,
    model: Chain | None = None,
    *,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    skip_sites: int | Iterable[int] = (),
    solver: str = "auto",
    progress: Progress | None = None,
) -> ModelComparison:
    """Fit uniform, alternating and unequal bonds, and a second neighbour, and weigh them.

    `model` gives the spins, bonds and further terms that all candidates share; its J and J2 are
    replaced. The other options are those of `fit`.
    """
    if not isinstance(data, Spectra) or not isinstance(model, Chain | None):
        raise HamfitError("compare takes Spectra (from hamfit.read), and then optionally a Chain.")
    progress, skip_sites = listener(progress), sorted(set(site_list("skip_sites", skip_sites)))
    data = prepared(data, max_bias, temperature, modulation).skipping(skip_sites)
    base = checked_model(model, data)
    if len(base.bonds) < 2:
        raise HamfitError("With fewer than two bonds all the models are the same. Use fit.")
    problems = {}
    for candidate in candidates(base):
        unknowns = Unknowns(candidate.model(base))
        experiment = Experiment.of(unknowns.model, data, unknowns.coefficients, solver)
        problems[candidate] = unknowns, experiment
    with small_matrices():
        solutions = fit_candidates(problems, progress)
        fits = {candidate.name: summarise(solution) for candidate, solution in solutions.items()}
        chances = probabilities(solutions)
        best = max(chances, key=chances.__getitem__)
        fits[best.name] = checked(fits[best.name], solutions[best].state)
    settings = {
        "max_bias": max_bias,
        "temperature": data.temperature,
        "modulation": data.modulation,
        "skip_sites": skip_sites,
        "solver": solver,
    }
    result = ModelComparison.of(fits, {candidate.name: p for candidate, p in chances.items()})
    return replace(result, settings=settings)
