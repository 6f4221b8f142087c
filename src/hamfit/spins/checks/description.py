"""Does the model describe the data, and with a plausible instrument?

A flexible measurement model can fit the wrong system rather well, but only with odd effects.
"""

import numpy as np

from hamfit.core.checks import Finding, rule
from hamfit.spins.checks.case import MISFITS, UNFIXED, each_measurement
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.rebuild import Comparison

# The measured chains miss by up to this fraction of the amplitude.
USUAL_MISFIT = 0.011


def typical_misfit(seen: Comparison) -> float:
    return float(np.sqrt(np.nanmean(seen.misfits**2)))


def _what_to_check(point: BlockPoint) -> str:
    model = point.block.experiment.model
    advice = "Check `channel`. Check `model`."
    if model.n_sites > 2:
        advice = f"Check the order and number of the sites. {advice}"
    if not model.field_vector.any() and (model.n_sites <= 2 or max(model.spins) > 0.5):
        advice = f"If the spectra were taken in a field, state it. {advice}"
    return advice


@rule("no_steps", 1.0)
@each_measurement
def no_steps(point: BlockPoint, seen: Comparison) -> Finding:
    """The model's squared error against a parabola's, over the ratio that chance allows."""
    # Noise adds to both squared errors, so many points make a smaller gain significant.
    chance = np.clip(1 - 250 / np.isfinite(seen.rebuilt).sum(), 0.8, 0.88)
    return Finding(
        seen.against_parabola / chance,
        f"{MISFITS} a parabola through each spectrum fits about as well as its steps do.",
        f"Check the bias range. {_what_to_check(point)}",
    )


def _least_misfits(seen: Comparison) -> np.ndarray:
    # A nearly free spin has next to no steps, and its own amplitude is too small a yardstick.
    return seen.least_misfits / np.maximum(0.3 * seen.point.step_shares, 1)


@rule("misfit", 0.03)
@each_measurement
def misfit(point: BlockPoint, seen: Comparison) -> Finding:
    """How far the rebuilt spectra miss the data beyond the noise, over their amplitude."""
    return Finding(
        np.sqrt(np.nanmean(_least_misfits(seen) ** 2)),
        f"{MISFITS} beyond the noise it misses the spectra by {typical_misfit(seen):.1%} of "
        "their amplitude.",
        f"{_what_to_check(point)} Check any stated temperature or modulation. Try a lower "
        "`max_bias`.",
    )


@rule("site_misfit", 0.055)
@each_measurement
def site_misfit(point: BlockPoint, seen: Comparison) -> Finding:
    """The same at the worst site."""
    site = int(np.nanargmax(misfits := _least_misfits(seen)))
    return Finding(
        misfits[site],
        f"{MISFITS} beyond the noise it misses site {site + 1} by {seen.misfits[site]:.1%} of "
        "its amplitude.",
        f"{_what_to_check(point)} Try `skip_sites={site + 1}`.",
        {"skip_sites": [site + 1]},
    )


@rule("inverted_site", 0.0)
@each_measurement
def inverted_site(point: BlockPoint, seen: Comparison) -> Finding:
    """Minus the smallest gain of any site, with the sign that most sites have counted positive."""
    gains = seen.point.effects["gain"][:, 0]
    gains = np.where(np.isfinite(seen.misfits), gains * np.sign(gains.sum()), np.inf)
    site = int(np.argmin(gains)) + 1
    return Finding(
        -gains.min(),
        f"{MISFITS} site {site} has no steps, or steps of the opposite sign to the others'.",
        f"Try `skip_sites={site}`.",
        {"skip_sites": [site]},
    )


@rule("step_width", 0.5)
@each_measurement
def step_width(point: BlockPoint, seen: Comparison) -> Finding:
    """The steps' half-width over the energy scale. Wider steps add up to any smooth curve."""
    return Finding(
        seen.half_width / point.block.grid.conditions.scale,
        f"{MISFITS} its steps would have to be over half as wide as they are far from zero bias.",
        f"Check the bias range. {_what_to_check(point)}",
    )


@rule("step_shape", 2.6)
@each_measurement
def step_shape(point: BlockPoint, seen: Comparison) -> Finding:
    """The free correction to the line shape, over its usual size. Measured chains reach 1.5."""
    return Finding(
        point.block.learnt_size("shape"),
        f"{MISFITS} its steps would need a shape far from any step's.",
        _what_to_check(point),
    )


@rule("pickup", 0.5)
@each_measurement
def pickup(point: BlockPoint, seen: Comparison) -> Finding | None:
    """The largest share of a neighbour's spectrum in a site's. Measured chains reach 0.3."""
    if "site_pickup" not in point.effects:
        return None
    shares = np.abs(point.effects["site_pickup"]).max(axis=1)
    return Finding(
        shares.max(),
        f"{MISFITS} site {np.argmax(shares) + 1} looks as much like its neighbour as like itself.",
        _what_to_check(point),
    )


@rule("step_share", 1.0)
@each_measurement
def step_share(point: BlockPoint, seen: Comparison) -> Finding:
    """The least share of the amplitude that steps should make up, over the share they do."""
    shares = point.step_shares
    typical, site = np.nanmedian(shares), int(np.nanargmin(shares))
    # Measured chains have typical shares from 0.8. A steep background leaves the steps a small
    # share too, but they then fit closely.
    overall = min(0.5, typical_misfit(seen) / USUAL_MISFIT) / (typical + 1e-9)
    weakest = min(typical, 0.8) / 4 / (shares[site] + 1e-9)
    where = "the spectra's amplitude" if overall > weakest else f"the amplitude at site {site + 1}"
    return Finding(
        max(overall, weakest),
        f"{MISFITS} its steps account for little of {where}.",
        _what_to_check(point),
    )


@rule("foreign_steps", 1 / 3)
@each_measurement
def foreign_steps(point: BlockPoint, seen: Comparison) -> Finding | None:
    """The amplitude's share in steps fitted as vibrations. Large ones excuse a wrong model."""
    names = point.effects.keys() & {"foreign_step", "second_foreign_step"}
    if not names:
        return None
    # A step up and a step down are one broad peak, which imitates no excitation.
    share = abs(sum(point.effects[x][0] + point.effects[f"site_{x}"].mean() for x in names))
    in_field = point.block.experiment.model.field_vector.any()
    return Finding(
        share,
        f"{MISFITS} steps that are no excitations of it make up {share:.0%} of the amplitude.",
        "Check the field. " * bool(in_field) + _what_to_check(point),
    )


@rule("gap_or_step", 6.0)
@each_measurement
def gap_or_step(point: BlockPoint, seen: Comparison) -> Finding | None:
    """The depth of a gap that may as well be a low step, over the height of the steps beyond it."""
    if "gap" not in point.effects or not point.block.experiment.symmetrised.is_doubtful:
        return None
    levels, values = point.excitations, point.block.data.values
    beyond = levels.weights[:, levels.energies > point.block.grid.conditions.width].sum(axis=1)
    return Finding(
        (np.nanmax(values) - np.nanmin(values))
        / (np.abs(point.effects["gain"][:, 0] * beyond).max() + 1e-3),
        f"{UNFIXED} the dip at zero bias may be a superconducting gap or a low step, and there is "
        "little else.",
        "State `tip_gap`, which is 0 for a normal tip. State any `sample_gap` too.",
    )


@rule("hidden_gap", 0.3)
@each_measurement
def hidden_gap(point: BlockPoint, seen: Comparison) -> Finding | None:
    """Where no gap could be seen, the share of its peak's height by which a step falls back."""
    if not (lack := point.block.experiment.hides_gap) or "pumping" in point.effects:
        return None
    measured = point.block.data.observed.any(axis=1)
    steps = point.signal.linear["gain"][measured].mean(axis=0)
    steps = steps[np.argmin(steps) :] - steps.min()
    peaks = np.maximum.accumulate(steps)
    return Finding(
        np.max((peaks - steps) / np.maximum(peaks, 0.3 * peaks[-1] + 1e-12)),
        f"{UNFIXED} the steps have peaks as tall as a superconductor gives, which would also "
        f"move them outwards, and its gap cannot be seen, since {lack}.",
        "State `tip_gap`, which is 0 for a normal tip. State any `sample_gap` too.",
    )
