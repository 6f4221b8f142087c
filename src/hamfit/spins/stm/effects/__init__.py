"""Every effect, in the order in which a rebuilt curve lists its parts."""

from collections.abc import Iterable

from hamfit.core.errors import HamfitError
from hamfit.spins.stm.effect import Effect
from hamfit.spins.stm.effects import (
    asymmetry,
    backgrounds,
    barrier,
    broadening,
    drift,
    foreign,
    gap,
    overshoot,
    pickup,
    pumping,
    shifts,
    third_order,
)

EFFECTS: tuple[Effect, ...] = (
    broadening.Temperature(),
    broadening.Modulation(),
    broadening.Lifetime(),
    broadening.Voigt(),
    gap.Gap(),
    gap.ElasticChannel(),
    broadening.SiteWidth(),
    backgrounds.Baseline(),
    overshoot.ThresholdPeak(),
    overshoot.LongOvershoot(),
    overshoot.ShortOvershoot(),
    overshoot.SiteOvershoot(),
    third_order.ThirdOrder(),
    pumping.Pumping(),
    asymmetry.Scattering(),
    asymmetry.Polarisation(),
    overshoot.EnergyGain(),
    overshoot.FreeShape(),
    shifts.BiasOffset(),
    shifts.Shift(),
    shifts.LevelShift(),
    drift.Drift(),
    pickup.WeightedSum(),
    pickup.Pickup(),
    backgrounds.KondoPeak(),
    backgrounds.Dip(),
    _step := foreign.ForeignStep(),
    foreign.ForeignStep("second", after=_step),
    _peak := foreign.ForeignPeak(),
    foreign.ForeignPeak("second", after=_peak),
    barrier.Barrier(),
    backgrounds.Background(),
)
OPTIONAL = tuple(dict.fromkeys(x.name for x in EFFECTS if x.numbers and not x.is_needed))
"""The names of the effects that can be switched off."""


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in OPTIONAL:
            raise HamfitError(
                f"There is no effect {name!r} to switch off. Choose from {', '.join(OPTIONAL)}."
            )
