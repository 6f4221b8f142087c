"""One set of unknowns fitted to several measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamfit.core.parameters import Free
from hamfit.core.progress import Progress, silent
from hamfit.core.spectra import Spectra
from hamfit.spins.fit import series
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.plausibility import checked
from hamfit.spins.fit.refine import Solution, refine
from hamfit.spins.fit.search import search, search_near
from hamfit.spins.fit.summary import Answer, summarise
from hamfit.spins.joint import GapSeries, JointFit
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.result import SpinFit


@dataclass(frozen=True, eq=False)
class Measurement:
    data: Spectra
    sites: tuple[int, ...]
    field: float | Sequence[float]


class JointProblem:
    def __init__(self, model: Chain, measurements: list[Measurement], solver: str) -> None:
        self._measurements, self._solver = measurements, solver
        self.unknowns = Unknowns(model)
        self._parts = [self.unknowns.part(x.sites, x.field) for x in measurements]
        self.experiments = [
            Experiment.of(part.model, measurement.data, part.coefficients, solver)
            for part, measurement in zip(self._parts, measurements, strict=True)
        ]

    def solve(self, progress: Progress) -> JointFit:
        def first_part(stage: str, fraction: float) -> None:
            progress(stage, 0.6 * fraction)

        solution = refine(search(self.unknowns, self.experiments, [], first_part), first_part)
        answer = Answer.of(solution)
        fits = tuple(
            checked(summarise(solution, n, part, answer), solution.state, n)
            for n, part in enumerate(self._parts)
        )
        alone = []
        # The search may have left a zero-bias feature out, and these fits must see the same.
        for done, experiment in enumerate(block.experiment for block in solution.state.blocks):
            progress("Fitting each alone", 0.6 + 0.25 * done / len(fits))
            minima = search_near(self.unknowns, [experiment], [solution.state.values])
            alone.append(refine(minima, silent))
        agreement = series.agreement(solution, alone)
        progress("Comparing the gaps", 0.85)
        fault = _fault(fits, answer, agreement)
        worst = max(fit.map_error for fit in fits)
        good_news = (
            f"One Hamiltonian describes all {len(fits)} measurements, each to {worst:.1%} of its "
            "spectra's rise or better."
        )
        warnings = [
            f"{_name(fit, number)}: {warning}"
            for number, fit in enumerate(fits, 1)
            for warning in fit.warnings
            if warning not in answer.warnings
        ]
        return JointFit(
            status="unreliable" if fault else "ok",
            message=fault or good_news,
            source=", ".join(dict.fromkeys(fit.source for fit in fits if fit.source)),
            warnings=(*warnings, *answer.warnings),
            parameters=answer.estimates(self.unknowns),
            model=self.unknowns.fixed_at(answer.values),
            fits=fits,
            sites=tuple(measurement.sites for measurement in self._measurements),
            labels=self.unknowns.labels,
            covariance=answer.covariance,
            agreement=agreement,
            gaps=self._gaps(solution, alone),
        )

    def _gaps(self, solution: Solution, alone: list[Solution]) -> GapSeries | None:
        lengths = np.array([len(measurement.sites) for measurement in self._measurements])
        if not np.ptp(lengths) or not self.unknowns.is_coupling.any():
            return None
        model = self.unknowns.model.replace(J=Free(period=1))
        plain = JointProblem(model, self._measurements, self._solver)
        start = plain.unknowns.gather(self.unknowns.spread(solution.state.values))
        uniform = refine(search_near(plain.unknowns, plain.experiments, [start]), silent).state
        gaps = np.array([[x.excitations.gap for x in y.points] for y in (uniform, solution.state)])
        pairs = zip(self.experiments, gaps.T, strict=True)
        measured = np.array([series.first_step(x.folded, near) for x, near in pairs])
        separate = np.array([each.state.points[0].excitations.gap for each in alone])
        return GapSeries(lengths, measured, gaps[0], gaps[1], separate, float(uniform.values[0]))


def _fault(fits: tuple[SpinFit, ...], answer: Answer, agreement: float) -> str | None:
    for number, fit in enumerate(fits, 1):
        if fit.status != "ok" and fit.message != answer.fault:
            return f"{_name(fit, number)}: {fit.message}"
    if agreement < series.DISAGREEMENT_LEVEL:
        return (
            "The model does not describe the data: fitted alone, the measurements give values "
            f"that disagree ({f'p = {agreement:.1g}' if agreement > 1e-9 else 'p < 1e-9'}). Check "
            "which sites coincide and each field, or fit them one by one."
        )
    return answer.fault


def _name(fit: SpinFit, number: int) -> str:
    return f"Measurement {number}" + (f" ({fit.source})" if fit.source else "")
