"""Every rule that a spin fit is held to, whichever route led to it."""

from hamfit.core.checks import Rule
from hamfit.spins.checks import description, precision, readings, rivals, series, ties
from hamfit.spins.checks.case import Case

RULES: tuple[Rule[Case], ...] = (
    series.alignment,
    description.no_steps,
    description.hidden_gap,
    description.gap_or_step,
    rivals.other_system,
    readings.other_spin,
    ties.tie,
    description.misfit,
    description.site_misfit,
    description.inverted_site,
    series.agreement,
    precision.unfixable,
    readings.equal_readings,
    precision.loose,
    precision.few_steps,
    precision.alternative,
    precision.drifting,
    rivals.strong_second_neighbour,
    description.step_width,
    description.step_shape,
    description.pickup,
    description.step_share,
    description.foreign_steps,
)
"""In the order in which their causes are worth telling."""
