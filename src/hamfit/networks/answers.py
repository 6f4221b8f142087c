"""A network's couplings as a result of their own."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule, run_checks, verdict
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate, Free
from hamfit.core.spectra import Spectra
from hamfit.networks.guesses import loaded, predict_symmetrised, suits
from hamfit.networks.prediction import Prediction
from hamfit.spins.checks.precision import loose
from hamfit.spins.excitations import Window
from hamfit.spins.fit.symmetrisation import Symmetrised, symmetrise
from hamfit.spins.fit.weak_terms import SECOND_NEIGHBOUR, unweighed
from hamfit.spins.model.chain import MAX_SITES, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import QUICK_STATES, SpinFit, quick_states
from hamfit.spins.solvers import exact


def network_fit(
    data: Spectra, network: str | Path | None = None, model: Chain | None = None
) -> SpinFit:
    """The network's answer as a result, held to the network's own checks alone."""
    if model and not (suits(own := Unknowns(model)) and len(own) == data.n_sites - 1):
        raise HamfitError("A network only gives a chain's bonds, all free. Use `method=fit`.")
    symmetrised = symmetrised_chain(data)
    found = predict_symmetrised(symmetrised, network)
    fitted = Chain(data.n_sites, J=found.couplings, **loaded(network).card.recipe["model"])
    gap, solver = _gap(fitted, found.errors)
    # The network gives each bond's error alone, so the correlations are unknown and not zero.
    covariance = np.full((len(found.errors),) * 2, np.nan)
    np.fill_diagonal(covariance, found.errors**2)
    good_news = (
        "The data are like the network's training set. It assumes an open chain of spins "
        f"{Fraction(fitted.spins[0])}."
    )
    return SpinFit(
        **verdict(found.checks + run_checks([_loose], found), good_news),
        source=data.source,
        warnings=(*data.warnings, *symmetrised.warnings),
        parameters={"J": Estimate(found.couplings, found.errors, "meV"), "gap": gap},
        model=fitted,
        data=data,
        rebuilt=None,
        labels=tuple(f"J {first}-{second}" for first, second in fitted.bonds),
        covariance=covariance,
        solver=solver,
    )


@rule("network_loose", loose.threshold)
def _loose(found: Prediction) -> Finding:
    """The network's largest error, over the typical coupling."""
    bond = int(np.argmax(found.errors))
    return Finding(
        found.errors[bond] / np.sqrt(np.mean(found.couplings**2)),
        f"The data do not fix J {bond + 1}-{bond + 2}.",
        "Measure to a higher bias or at more sites. Or use `method=fit`.",
    )


def checked_against(answer: SpinFit, model: Chain, fitted: Callable[[Chain], SpinFit]) -> SpinFit:
    """A network's answer with the verdict and model errors of a fit, where one is quick.

    A network knows no other system than its own, so it cannot tell how far they imitate that.
    """
    if answer.status != "ok":
        return answer
    stated = {name: getattr(model, name) for name in ("J2", "field") if model.states(name)}
    assumed, couplings = answer.model.replace(J=Free(), **stated), answer.couplings
    if answer.solver:
        fit = fitted(assumed)
        if fit.parameters.keys() - answer.parameters.keys():
            return fit  # It needed a further term, which the network lacks.
        # Whatever else moved the fit's answer, such as a gap or a vibration, the network ignores.
        apart = (fit.couplings.value - couplings.value) ** 2 - fit.couplings.error**2
        excess = np.nan_to_num(apart - couplings.error**2).mean().clip(0)
        extra, checks = np.sqrt(fit.coupling_model_errors**2 + excess), fit.checks
        news = f"{answer.message} A fit of that model passes its checks."
    else:
        allowed = unweighed(couplings.value, SECOND_NEIGHBOUR).covariance
        extra, checks = np.diag(allowed) ** 0.5 * (not model.states("J2")), ()
        news = f"{answer.message} A chain this long is not checked against other systems."
    errors = np.hypot(couplings.error, np.nan_to_num(extra))
    return replace(
        answer,
        **verdict(answer.checks + checks, news),
        parameters=answer.parameters | {"J": replace(couplings, error=errors)},
        covariance=np.where(np.eye(len(errors)), errors**2, np.nan),
        model_errors={"J": extra},
        states=quick_states(answer.model, answer.labels, np.diag(errors**2)),
    )


def symmetrised_chain(data: Spectra) -> Symmetrised:
    if data.not_a_chain:
        raise HamfitError(data.not_a_chain)
    if not 2 <= data.n_sites <= MAX_SITES:
        raise HamfitError(
            f"A network takes chains of 2 to {MAX_SITES} sites, and the data have {data.n_sites}."
        )
    return symmetrise(data)


def _gap(model: Chain, errors: Array) -> tuple[Estimate, str]:
    hamiltonian = model.hamiltonian()
    if exact.size(hamiltonian) > QUICK_STATES:
        return Estimate(np.nan, np.nan, "meV"), ""
    scale = float(np.abs(hamiltonian.coefficients).max())
    levels = exact.solve(hamiltonian, Window(scale, 0.1 * scale))
    values = {name: np.array(entries, float) for name, entries in model.entries.items()}
    moved = [model.coefficients(values | {"J": values["J"] + step}) for step in np.diag(errors)]
    shifts = (moved - hamiltonian.coefficients) @ levels.slopes().gap
    # The bonds may err independently, or all together through the energy scale.
    error = max(np.linalg.norm(shifts), abs(shifts.sum()))
    return Estimate(levels.gap, float(error), "meV"), levels.solver
