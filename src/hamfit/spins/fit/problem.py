"""One model set against one or more measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.stm.effect import Stated


@dataclass(frozen=True)
class Placement:
    """The model's sites that a measurement holds, in the order of its spectra, and its field."""

    sites: tuple[int, ...]
    field: float | Sequence[float]


@dataclass(frozen=True, eq=False)
class Problem:
    unknowns: Unknowns
    parts: list[Unknowns]
    """The same vector of unknowns, as it acts on each measurement."""
    experiments: list[Experiment]
    placements: list[Placement] | None
    """None for one measurement of the whole model."""
    solver: str

    def __post_init__(self) -> None:
        if not len(self.unknowns):
            raise HamfitError("The model has no Free parameter, so there is nothing to fit.")

    @classmethod
    def of(
        cls, model: Chain, data: Spectra, solver: str, stated: Stated | None = None
    ) -> "Problem":
        unknowns = Unknowns(model)
        experiment = Experiment.of(model, data, unknowns.coefficients, solver, stated=stated)
        return cls(unknowns, [unknowns], [experiment], None, solver)

    @classmethod
    def joint(
        cls,
        model: Chain,
        data: Sequence[Spectra],
        placements: list[Placement],
        solver: str,
        stated: Stated | None = None,
    ) -> "Problem":
        unknowns = Unknowns(model)
        parts = [unknowns.part(x.sites, x.field) for x in placements]
        experiments = [
            Experiment.of(part.model, each, part.coefficients, solver, stated=stated)
            for part, each in zip(parts, data, strict=True)
        ]
        return cls(unknowns, parts, experiments, placements, solver)

    @property
    def model(self) -> Chain:
        return self.unknowns.model

    @property
    def effort(self) -> float:
        """Of the costliest measurement's solver."""
        return max(x.solver.effort for x in self.experiments)

    def recast(self, model: Chain) -> "Problem":
        """The same measurements under another model."""
        return posed(model, self.experiments, self.placements, self.solver)

    def alone(self, index: int) -> "Problem":
        """One of the measurements."""
        only = slice(index, index + 1)
        placements = self.placements and self.placements[only]
        return Problem(
            self.unknowns, self.parts[only], self.experiments[only], placements, self.solver
        )


def posed(
    model: Chain, experiments: list[Experiment], placements: list[Placement] | None, solver: str
) -> Problem:
    """`model`, set against the data and conditions of these experiments."""
    unknowns = Unknowns(model)
    parts = [unknowns.part(x.sites, x.field) for x in placements] if placements else [unknowns]
    recast = [
        Experiment.of(
            part.model, old.data, part.coefficients, solver, old.symmetrised, old.stated, old.solver
        )
        for old, part in zip(experiments, parts, strict=True)
    ]
    return Problem(unknowns, parts, recast, placements, solver)
