"""A network's couplings as the start of a fit, and beside its answer."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hamfit.core.arguments import as_path
from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.networks import files
from hamfit.networks.network import Network
from hamfit.networks.prediction import Prediction, prediction
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import SpinFit

_MOST_POINTS = 2000
# Twice the share of couplings that two errors leave out by chance.
_DISAGREEING = 0.1


def loaded(network: str | Path | None) -> Network:
    return files.load(files.SHIPPED if network is None else as_path("network", network))


def predict_symmetrised(symmetrised: Symmetrised, network: str | Path | None = None) -> Prediction:
    symmetrised = symmetrised.binned(_MOST_POINTS, symmetrised.bias[-1] / 10)
    return prediction(loaded(network), symmetrised.bias, symmetrised.values)


def suits(unknowns: Unknowns) -> bool:
    only_bonds = unknowns.is_coupling.all() and np.isnan(unknowns.given).all()
    return bool(only_bonds) and unknowns.model.replace(field=0.0).is_heisenberg_chain


def guess_for(problem: Problem, network: str | Path | None = None) -> Prediction | None:
    """The network's couplings, for a model of the kind that it knows."""
    unknowns = problem.unknowns
    # A free second neighbour is mostly weak, and the search moves on where it is not.
    bare = Unknowns(unknowns.model.replace(J2=0.0)) if "J2" in unknowns.names else unknowns
    if (len(bare) and suits(bare)) or (network and unknowns.is_coupling.all()):
        return predict_symmetrised(problem.experiments[0].symmetrised, network)
    return None


def hints_from(guess: Prediction | None, problem: Problem) -> list[Array]:
    unknowns = problem.unknowns
    if not guess:
        return []
    return [unknowns.gather(unknowns.spread(unknowns.neutral) | {"J": guess.couplings})]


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
