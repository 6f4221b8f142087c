"""Couplings from a trained network, at once. Neither JAX nor xarray is loaded."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from hamfit.core.arguments import as_path
from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule, run_checks, verdict
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate, Free
from hamfit.core.spectra import Spectra
from hamfit.networks import files
from hamfit.networks.network import Card, Network
from hamfit.networks.prediction import Prediction, prediction
from hamfit.spins.checks.precision import loose
from hamfit.spins.excitations import Window
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.symmetrisation import Symmetrised, symmetrise
from hamfit.spins.fit.weak_terms import SECOND_NEIGHBOUR, unweighed
from hamfit.spins.model.chain import MAX_SITES, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import QUICK_STATES, SpinFit, quick_states
from hamfit.spins.solvers import exact

_MOST_POINTS = 2000
# Twice the share of couplings that two errors leave out by chance.
_DISAGREEING = 0.1


def predict(data: Spectra, network: str | Path | None = None) -> Prediction:
    """J of every bond of an open chain, with errors, from the shipped network or that file.

    `unfamiliar` says why the answer should not be believed, and is empty if it can be.
    """
    return predict_symmetrised(_symmetrised(data), network)


def predict_symmetrised(symmetrised: Symmetrised, network: str | Path | None = None) -> Prediction:
    """`predict`, for a caller that has symmetrised the spectra already."""
    symmetrised = symmetrised.binned(_MOST_POINTS, symmetrised.bias[-1] / 10)
    return prediction(_loaded(network), symmetrised.bias, symmetrised.values)


def network_card(network: str | Path | None = None) -> Card:
    """What the network was trained on, and its scores."""
    return _loaded(network).card


def network_fit(
    data: Spectra, network: str | Path | None = None, model: Chain | None = None
) -> SpinFit:
    """The network's answer as a result, held to the network's own checks alone."""
    if model and not (_suits(own := Unknowns(model)) and len(own) == data.n_sites - 1):
        raise HamfitError("A network only gives a chain's bonds, all free. Use `method=fit`.")
    symmetrised = _symmetrised(data)
    found = predict_symmetrised(symmetrised, network)
    fitted = Chain(data.n_sites, J=found.couplings, **network_card(network).recipe["model"])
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


def guess_for(problem: Problem, network: str | Path | None = None) -> Prediction | None:
    """The network's couplings, for a model of the kind that it knows."""
    if _suits(problem.unknowns) or (network and problem.unknowns.is_coupling.all()):
        return predict_symmetrised(problem.experiments[0].symmetrised, network)
    return None


def hints_from(guess: Prediction | None, problem: Problem) -> list[Array]:
    return [problem.unknowns.gather({"J": guess.couplings})] if guess else []


def beside(result: SpinFit, guess: Prediction | None) -> SpinFit:
    """The fit with the network's answer next to it, and a warning where the two disagree."""
    if not guess or len(result.labels) != len(guess.couplings) or result.model.is_plain_dimer:
        return result
    apart = np.abs(result.couplings.value - guess.couplings)
    disagreeing = int(np.sum(apart > 2 * np.hypot(result.couplings.error, guess.errors)))
    warnings = result.warnings
    # A further term that the fit has needed is cause enough, and the message names it.
    if disagreeing > _DISAGREEING * len(apart) and result.parameters.keys() == {"J", "gap"}:
        warnings += (
            f"The network and the fit disagree on {disagreeing} of {len(apart)} couplings by more "
            "than two combined errors. Only the fit was checked against the data.",
        )
    network = Estimate(guess.couplings, guess.errors, "meV")
    return replace(result, network=network, warnings=warnings)


def _suits(unknowns: Unknowns) -> bool:
    only_bonds = unknowns.is_coupling.all() and np.isnan(unknowns.given).all()
    return bool(only_bonds) and unknowns.model.replace(field=0.0).is_heisenberg_chain


def _loaded(network: str | Path | None) -> Network:
    return files.load(files.SHIPPED if network is None else as_path("network", network))


def _symmetrised(data: Spectra) -> Symmetrised:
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
