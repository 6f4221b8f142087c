"""A finished fit, as the result that users get."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.fit import verdict
from hamfit.spins.fit.conventions import Conventions, unfixable
from hamfit.spins.fit.even_terms import with_even_terms
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.rebuild import Comparison, compare
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.stages import physical_point
from hamfit.spins.model.chain import UNITS, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import SpinFit
from hamfit.spins.stm.signal import energy_coordinate


@dataclass(frozen=True, eq=False)
class Answer:
    """The unknowns in their canonical form, and what the data leave open."""

    values: Array
    covariance: Array
    undetermined: Array
    fault: str | None
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, solution: Solution) -> "Answer":
        state = solution.state
        unknowns = state.coordinates.unknowns
        experiments = [block.experiment for block in state.blocks]
        conventions, reasons = Conventions(unknowns, experiments), unfixable(unknowns, experiments)
        solution = with_even_terms(solution, conventions.even)
        turn = conventions.to_canonical(state.values)
        looseness = verdict.looseness(solution, turn)
        return cls(
            turn @ state.values,
            turn @ solution.covariance @ turn.T,
            (looseness > verdict.UNDETERMINED) | np.isin(unknowns.names, list(reasons)),
            verdict.precision_fault(solution, looseness, reasons),
            conventions.warnings,
        )

    def estimates(self, unknowns: Unknowns) -> dict[str, Estimate]:
        """J and every free parameter, at each of its bonds or sites. Fixed ones have no error."""
        spread, found = unknowns.spread(self.values), {}
        for name, unit in UNITS.items():
            incidence = unknowns.incidence[name]
            if incidence.any() or (name == "J" and len(incidence)):
                hidden = np.where(incidence @ self.undetermined > 0, np.nan, 0)
                errors = incidence @ np.sqrt(np.diag(self.covariance))
                found[name] = Estimate(spread[name] + hidden, errors + hidden, unit)
        return found


def summarise(
    solution: Solution, index: int = 0, part: Unknowns | None = None, answer: Answer | None = None
) -> SpinFit:
    """The result as seen from one of the fit's measurements, which covers `part` of the model."""
    state, answer = solution.state, answer or Answer.of(solution)
    unknowns, point = part or state.coordinates.unknowns, state.points[index]
    physical = physical_point(state, index)
    experiment, comparison = point.block.experiment, compare(physical)
    fault = verdict.misfit_fault(physical, comparison) or answer.fault
    acting = unknowns.acting
    couplings = unknowns.is_coupling & acting
    alike = verdict.Uniformity()
    if not fault:
        alike = verdict.uniformity(
            solution.data_values[couplings], solution.data_covariance[np.ix_(couplings, couplings)]
        )
    parameters = answer.estimates(unknowns)
    by_unknown = experiment.directions(state.values) @ point.slopes.gap
    gap_error = float(np.sqrt(by_unknown @ solution.covariance @ by_unknown))
    parameters["gap"] = Estimate(point.excitations.gap, gap_error, "meV")
    model = unknowns.fixed_at(answer.values)
    return SpinFit(
        status="unreliable" if fault else "ok",
        message=fault or _good_news(model, comparison, alike),
        source=experiment.data.source,
        warnings=(*experiment.data.warnings, *experiment.folded.warnings, *answer.warnings),
        parameters=parameters,
        model=model,
        data=experiment.data,
        rebuilt=comparison.rebuilt,
        labels=tuple(compress(unknowns.labels, acting)),
        covariance=answer.covariance[np.ix_(acting, acting)],
        map_error=comparison.map_error,
        unequal_bonds=alike.unequal,
        uniform_p_value=alike.p_value,
        instrument=_instrument(physical, comparison),
        solver=point.excitations.solver,
    )


def _good_news(model: Chain, comparison: Comparison, alike: verdict.Uniformity) -> str:
    message = f"The model describes the data to {comparison.map_error:.1%} of each spectrum's rise."
    couplings = zip(model.bonds, model.entries["J"], strict=True)
    reversed_ = [f"{first}-{second}" for (first, second), value in couplings if value < 0]
    if 0 < len(reversed_) < len(model.bonds):
        message += f" Ferromagnetic bonds: {verdict.listed(reversed_)}."
    if model.is_plain_dimer:
        message += " A dimer's step fixes only |J|, so the sign is assumed."
    if alike.unequal is None:
        return message
    chance = f"p = {alike.p_value:.2g}" if alike.p_value > 1e-6 else "p < 1e-6"
    if alike.unequal:
        return f"{message} The data need unequal bonds ({chance} for equal ones)."
    return f"{message} A uniform {model.shape} is enough: the bonds agree within errors ({chance})."


def _instrument(point: BlockPoint, comparison: Comparison) -> dict[str, Estimate]:
    """Descriptive values. They trade against one another, so they carry no error."""
    effects, conditions = point.effects, point.block.grid.conditions
    found = {}
    upper = float(f"{2 * conditions.scale:.2g}")
    for name, energy in (("the gap", point.excitations.gap), (f"{upper:g} meV", upper)):
        powers = energy_coordinate(np.array(min(energy, 1e300)), conditions.scale) ** np.arange(3)
        width, eta = np.exp(effects["width"] @ powers), effects["lorentz"] @ powers[:2]
        lorentz = max(eta, 0) * width * conditions.scale
        gauss = 1.177 * np.hypot(width * np.exp(-eta) * conditions.scale, conditions.least_width)
        # Olivero and Longbothum's half-width of a Voigt profile.
        half_width = 0.5346 * lorentz + np.sqrt(0.2166 * lorentz**2 + gauss**2)
        found[f"level half-width at {name}"] = (half_width, "meV")
    found |= {
        "pick-up from neighbours": (100 * effects["pickup"][0], "%"),
        "bias offset": (point.block.experiment.folded.offset, "mV"),
        "noise": (100 * comparison.noise, "% of the rise"),
        "misfit beyond noise": (100 * np.sqrt(np.nanmean(comparison.misfits**2)), "% of the rise"),
    }
    return {name: Estimate(float(value), np.nan, unit) for name, (value, unit) in found.items()}
