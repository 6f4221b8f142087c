"""The levels of detail at which a fit works."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations
from hamfit.spins.fit.conventions import Conventions
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.discrepancy import fixed_variances, point_noise, variance_model
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import Block, BlockPoint, State
from hamfit.spins.fit.symmetrisation import LEAST_BLUR_UNDER_GAP, Symmetrised
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.stm.effect import Detail, Setting, Values
from hamfit.spins.stm.effects.third_order import FEW_LEVELS
from hamfit.spins.stm.elements import count_states
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.layout import Layout
from hamfit.spins.stm.steps import blur_width

# Energies here count in units of the energy scale. The rough stage has this many points, which
# spread out beyond the knee, and smooth departures of this share of the amplitude.
_ROUGH_POINTS, _ROUGH_KNEE, _ROUGH_DEPARTURE = 64, 1.5, 0.02
# Its steps start this wide and never get narrower than the blur, which keeps its valleys broad.
_ROUGH_START, _ROUGH_BLUR = 0.1, 0.025
# Its solver may lump levels that lie closer than this.
_ROUGH_RESOLUTION = 0.3
# Bins of the full fit widen beyond this bias, where a chain's levels are broad and few.
_KNEE = 2.0
# A blur of this many spacings of the points is always there: sharper steps fall between them, and
# cost time for nothing. So does one of this share of the range.
_LEAST_BLUR, _FINEST = 0.3, 4e-4
# Below this noise, in rises, the solver's own error would show.
_QUIET = 1e-3
# A long chain's upper levels are too dense to resolve: the MPS solver lumps this much a site.
_LUMPED_A_SITE = 0.001
# Quiet data would show those lumps, and up to this many sites finer ones are affordable.
_FINE_A_SITE, _FINE_UP_TO = 0.0004, 32
# Steps that are this many times sharper than that are blurred to match.
_TOO_SHARP = 3.0
# A Heisenberg chain's mean excitation energy, over J.
_MEAN_EXCITATION = 1.2
# Up to this many states, three spins 2, third order no more than doubles the time of a fit.
_AFFORDABLE_THEORY = 125
# A term that the spectra see by its square starts with a splitting of this many step widths.
_LEAST_SPLIT = 0.5
# The likely height, in rises, of a zero-bias peak that the spins do not explain.
_STRAY_PEAK = 0.03


def energy_scale(excitations: Excitations, otherwise: float = np.nan) -> float:
    """The mean excitation energy, in units that make it about J for a Heisenberg chain.

    A free spin has none, and gives `otherwise`.
    """
    energies, weights = np.abs(excitations.energies), excitations.weights.sum(axis=0)
    inelastic = energies > 1e-3 * (energies @ weights) / weights.sum() + 1e-12
    if not weights[inelastic].any():
        return otherwise
    return float(np.average(energies[inelastic], weights=weights[inelastic])) / _MEAN_EXCITATION


def rough_blocks(unknowns: Unknowns, experiments: list[Experiment], scale: float) -> list[Block]:
    """Few points, few effects and wide steps, for finding the right valley."""
    blocks = []
    for experiment in experiments:
        data = experiment.symmetrised.binned(_ROUGH_POINTS, _ROUGH_KNEE * scale)
        grid = _grid(experiment, data, scale, 2 * _ROUGH_BLUR * scale, _ROUGH_BLUR * scale)
        layout = _layout(experiment, grid, "rough")
        variances = fixed_variances(data, scale, len(unknowns) + len(layout.mean), _ROUGH_DEPARTURE)
        resolution = _ROUGH_RESOLUTION * scale
        blocks.append(Block(experiment, data, grid, layout, *variances, resolution, is_rough=True))
    return blocks


def rough_state(unknowns: Unknowns, blocks: list[Block], values: Array) -> State:
    scale = blocks[0].grid.conditions.scale
    coordinates = Coordinates.around(unknowns, scale, values)
    parts = [coordinates.of(values)]
    for block in blocks:
        parts.append(block.layout.starting({"width": np.array([np.log(_ROUGH_START), 0.2, 0])}))
    return State(coordinates, blocks, np.concatenate(parts))


def detailed_state(rough: State, like: State | None = None, scale: float = 0.0) -> State:
    """The full model at a rough minimum. Rivals share `like`'s grids, so that they compare."""
    unknowns = rough.coordinates.unknowns
    if like:
        scale, blocks = like.coordinates.scale, [replace(x, gain_penalty=0.0) for x in like.blocks]
    else:
        scale = scale or float(
            np.mean([energy_scale(x.excitations, rough.coordinates.scale) for x in rough.points])
        )
        blocks = [_detailed_block(point, len(unknowns), scale) for point in rough.points]
    blocks = [_with_peak(block, point) for block, point in zip(blocks, rough.points, strict=True)]
    coordinates = Coordinates.around(unknowns, scale, rough.values)
    parts = [_off_zero(coordinates, blocks, coordinates.of(rough.values))]
    for point, block in zip(rough.points, blocks, strict=True):
        start = dict(point.effects)
        start["width"] = np.append(np.log(_width(point) / scale), start["width"][1:])
        start["lorentz"] = np.array([np.clip(start["lorentz"][0], 0, 1), 0])
        if block.layout.setting.has_third_order:
            start.pop("peak_overshoot", None)
        parts.append(block.layout.starting(start))
    return State(coordinates, blocks, np.concatenate(parts))


def _off_zero(coordinates: Coordinates, blocks: list[Block], x: Array) -> Array:
    """Blurred spectra pull a term like E to zero, where it has no slope for a fit to leave by."""
    if not all(block.layout.setting.few_levels for block in blocks):
        return x
    unknowns, width = coordinates.unknowns, min(block.grid.conditions.width for block in blocks)
    least = _LEAST_SPLIT * width / coordinates.scale / unknowns.leverage
    is_even = Conventions(unknowns, [block.experiment for block in blocks]).even
    return np.where(is_even, np.copysign(np.maximum(np.abs(x), least), x), x)


def with_found(
    state: State, found: dict[int, Values], *, sharp: bool = False, dropping: Collection[str] = ()
) -> State:
    """With further effects in the measurements of these indices, at their first values.

    `sharp` starts their steps as narrow as the points can show. The numbers `dropping` leave first.
    """
    blocks, parts = list(state.blocks), [point.vector for point in state.points]
    for index, values in found.items():
        block, point = blocks[index], state.points[index]
        symmetrised = block.experiment.symmetrised
        kept = {name: x for name, x in symmetrised.found.items() if name not in dropping}
        experiment = replace(
            block.experiment, symmetrised=replace(symmetrised, found=kept | values)
        )
        layout = Layout(replace(block.layout.setting, found=experiment.symmetrised.found))
        scale, n_kernels = block.grid.conditions.scale, len(block.variances.kernels)
        variances, logs = variance_model(block.data, layout, len(state.values), scale)
        # The noise stays as learnt. Free corrections start anew, since they stood in for this.
        logs[:n_kernels] = block.logs[:n_kernels]
        blocks[index] = replace(
            block, experiment=experiment, layout=layout, variances=variances, logs=logs
        )
        start = {name: x for name, x in point.effects.items() if name not in layout.learnt}
        if sharp:
            width = block.grid.conditions.least_width / _LEAST_BLUR
            start = {"width": np.array([np.log(width / scale), 0, 0])}
        parts[index] = layout.starting(start | values)
    return State(state.coordinates, blocks, np.concatenate([state.unknown, *parts]))


def physical_point(state: State, index: int) -> BlockPoint:
    """Plain least squares on one measurement: the fitted Hamiltonian, no free corrections."""
    point, scale = state.points[index], state.coordinates.scale
    layout = Layout(replace(point.block.layout.setting, detail="physical"))
    size = len(state.unknown) + len(layout.mean)
    variances, logs = fixed_variances(point.block.data, scale, size, smooth=0.0)
    block = replace(
        point.block,
        layout=layout,
        variances=variances,
        logs=logs,
        gain_penalty=0.0,
        held=(point.excitations, point.elements),
    )
    x = np.append(state.unknown, layout.pack(point.effects))
    return State(state.coordinates, [block], x).descended(0.3, 10).points[0]


def _with_peak(block: Block, rough: BlockPoint) -> Block:
    """Where every level is known, a Kondo resonance needs a ground level that can flip."""
    setting = block.layout.setting
    if not (setting.few_levels and setting.peak) or block.experiment.symmetrised.start:
        return block
    peak = 1.0 if rough.elements.flips_within(block.grid.conditions.width) else _STRAY_PEAK
    return replace(block, layout=Layout(replace(setting, peak=peak)))


def _width(point: BlockPoint) -> float:
    conditions = point.block.grid.conditions
    fitted = conditions.scale * np.exp(point.effects["width"][0])
    return float(np.hypot(fitted, 0.7 * conditions.least_width))


def _detailed_block(point: BlockPoint, n_unknowns: int, scale: float) -> Block:
    experiment = point.block.experiment
    width = float(
        np.hypot(_width(point), blur_width(experiment.temperature, experiment.modulation))
    )
    given = experiment.symmetrised.measured or experiment.symmetrised
    data = given.resolving(width, _KNEE * scale)
    # The rough stage cannot see how much sharper than its own blur the steps are.
    resolution = width if width > 1.4 * _ROUGH_BLUR * scale else width / 3
    resolution *= min(1, point_noise(data) / _QUIET + 0.5)
    if not experiment.solver.is_exact:
        n_sites = experiment.model.n_sites
        is_fine = point_noise(data) < _QUIET and n_sites <= _FINE_UP_TO
        lumped = (_FINE_A_SITE if is_fine else _LUMPED_A_SITE) * n_sites * scale
        if is_fine and not given.is_final:
            experiment.solver.recheck()  # A fit to its drafts would end far from the answer.
        if _TOO_SHARP * resolution < lumped and not given.is_final:
            # The solver's lumps would pass for foreign features and weak terms.
            data, width = data.smoothed(lumped), float(np.hypot(width, lumped))
        resolution = max(resolution, lumped)
    grid = _grid(experiment, data, scale, width, least=0.0)
    layout = _layout(experiment, grid, "full")
    variances = variance_model(data, layout, n_unknowns, scale)
    return Block(experiment, data, grid, layout, *variances, resolution)


def _layout(experiment: Experiment, grid: Grid, detail: Detail) -> Layout:
    model = experiment.model
    # Spin-1 chains end in spins 1/2, so only an even number of those is sure to have no peak.
    elastic = model.n_sites % 2 == 1 or set(model.spins) != {0.5}
    # The peak's curve, with either sign, also stands for the tail of an anomaly that was left out.
    elastic |= experiment.symmetrised.start > 0
    symmetrised = experiment.symmetrised
    # On one or two sites a foreign step would excuse any level that the model lacks.
    tells_foreign = symmetrised.observed.any(axis=1).sum() > (1 if model.is_heisenberg_chain else 2)
    few_levels = model.n_sites <= 2 and count_states(model.spins) <= FEW_LEVELS
    affordable = _AFFORDABLE_THEORY if min(model.spins) > 1 else FEW_LEVELS
    uneven = min(model.spins) > 0.5 and count_states(model.spins) <= affordable
    # An unseen gap moves all steps as an offset does, and it takes several steps to show either.
    shifted = symmetrised.offset_unknown or (model.n_sites > 2 and bool(experiment.hides_gap))
    shown = float(elastic), shifted, tells_foreign, few_levels, uneven, symmetrised.found
    return Layout(Setting(detail, grid, model.n_sites, experiment.stated, *shown))


def _grid(
    experiment: Experiment, data: Symmetrised, scale: float, width: float, least: float
) -> Grid:
    share = LEAST_BLUR_UNDER_GAP if "gap" in data.found else _LEAST_BLUR
    least = max(
        least, share * float(np.quantile(np.diff(data.bias), 0.25)), _FINEST * data.bias[-1]
    )
    conditions = Conditions(scale, width, least, experiment.temperature, experiment.modulation)
    return Grid(data.bias, conditions)
