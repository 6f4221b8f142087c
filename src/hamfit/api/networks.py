"""Couplings from a trained network, at once. Neither JAX nor xarray is loaded."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from hamfit.core.arguments import as_path
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate
from hamfit.core.spectra import Spectra
from hamfit.networks import files
from hamfit.networks.network import Card, Network
from hamfit.networks.prediction import Prediction, prediction
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.excitations import Window
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.rivals import MOST_IMITATED, better_hamiltonian
from hamfit.spins.fit.symmetrisation import Folded, fold
from hamfit.spins.fit.verdict import POOR
from hamfit.spins.model.chain import MAX_SITES, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import SpinFit
from hamfit.spins.solvers import exact

# Sixteen spins 1/2, which take a few hundredths of a second.
_QUICK_STATES = 4000
_MOST_POINTS = 2000


def predict(data: Spectra, network: str | Path | None = None) -> Prediction:
    """J of every bond of an open chain, with errors, from the shipped network or that file.

    `unfamiliar` says why the answer should not be believed, and is empty if it can be.
    """
    return predict_folded(_folded(data), network)


def predict_folded(folded: Folded, network: str | Path | None = None) -> Prediction:
    """`predict`, for a caller that has folded the spectra already."""
    folded = folded.binned(_MOST_POINTS, folded.bias[-1] / 10)
    return prediction(_loaded(network), folded.bias, folded.values)


def network_card(network: str | Path | None = None) -> Card:
    """What the network was trained on, and its scores."""
    return _loaded(network).card


def network_fit(data: Spectra, network: str | Path | None = None) -> SpinFit:
    """The network's answer as a result, with no rebuilt spectra."""
    folded = _folded(data)
    found = predict_folded(folded, network)
    model = Chain(data.n_sites, J=found.couplings, **network_card(network).recipe["model"])
    couplings = Estimate(found.couplings, found.errors, "meV")
    gap, solver = _gap(model, found.errors)
    fault = _fault(model, found) or _imitation(model, data, folded)
    # The network gives each bond's error alone, so the correlations are unknown and not zero.
    covariance = np.full((len(found.errors),) * 2, np.nan)
    np.fill_diagonal(covariance, found.errors**2)
    return SpinFit(
        status="unreliable" if fault else "ok",
        message=fault or _good_news(model),
        source=data.source,
        warnings=(*data.warnings, *folded.warnings),
        parameters={"J": couplings, "gap": gap},
        model=model,
        data=data,
        rebuilt=None,
        labels=tuple(f"J {first}-{second}" for first, second in model.bonds),
        covariance=covariance,
        solver=solver,
    )


def _loaded(network: str | Path | None) -> Network:
    return files.load(files.SHIPPED if network is None else as_path("network", network))


def _folded(data: Spectra) -> Folded:
    if data.not_a_chain:
        raise HamfitError(data.not_a_chain)
    if not 2 <= data.n_sites <= MAX_SITES:
        raise HamfitError(
            f"A network takes chains of 2 to {MAX_SITES} sites, and the data have {data.n_sites}."
        )
    return fold(data)


def _good_news(model: Chain) -> str:
    return (
        f"The data are like the network's training set. It assumes an open chain of spins "
        f"{Fraction(model.spins[0])}, and only --method fit checks that against the data."
    )


def _fault(model: Chain, found: Prediction) -> str:
    if found.unfamiliar:
        return (
            f"The data are unlike the network's training set: {found.unfamiliar}. Check the "
            "channel and the order of the sites, or use --method fit."
        )
    loose = np.flatnonzero(found.errors > POOR * np.sqrt(np.mean(found.couplings**2)))
    if len(loose):
        first, second = model.bonds[loose[0]]
        more = f" and {len(loose) - 1} more" if len(loose) > 1 else ""
        return (
            f"The data do not fix J {first}-{second}{more}. Measure to a higher bias or at more "
            "sites, or use --method fit."
        )
    return ""


def _imitation(model: Chain, data: Spectra, folded: Folded) -> str:
    """A short chain of spins 1 has spectra that look familiar to the network."""
    if not model.is_heisenberg_chain or model.n_sites > MOST_IMITATED:
        return ""
    unknowns = Unknowns(Chain(model.n_sites))
    experiment = Experiment.of(unknowns.model, data, unknowns.coefficients, "exact", folded)
    with small_matrices():
        better = better_hamiltonian(experiment, np.array(model.J))
    return f"The data fit much better if {better} Use it with --method fit." if better else ""


def _gap(model: Chain, errors: Array) -> tuple[Estimate, str]:
    hamiltonian = model.hamiltonian()
    if exact.size(hamiltonian) > _QUICK_STATES:
        return Estimate(np.nan, np.nan, "meV"), ""
    scale = float(np.abs(hamiltonian.coefficients).max())
    levels = exact.solve(hamiltonian, Window(scale, 0.1 * scale))
    values = {name: np.array(entries, float) for name, entries in model.entries.items()}
    moved = [model.coefficients(values | {"J": values["J"] + step}) for step in np.diag(errors)]
    shifts = (moved - hamiltonian.coefficients) @ levels.slopes().gap
    # The bonds may err independently, or all together through the energy scale.
    error = max(np.linalg.norm(shifts), abs(shifts.sum()))
    return Estimate(levels.gap, float(error), "meV"), levels.solver
