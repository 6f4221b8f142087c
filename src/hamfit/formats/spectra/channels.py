"""Which channel is dI/dV, and with which sign."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, listed, quoted
from hamfit.formats.spectra.channel_names import (
    SECOND_DERIVATIVE,
    Kind,
    channel_key,
    grouped,
    kind_of,
    single_sweeps,
    untagged,
)
from hamfit.formats.spectra.recordings import Recording
from hamfit.formats.spectra.sweeps import Sweep, split_sweeps
from hamfit.formats.tables.headings import name_and_unit

DERIVATIVE_PREFIX = "d/dV "
_ENOUGH = 0.5
_ENOUGH_WITHOUT_A_NAME = 0.7
_NAME_BONUS = 0.03  # X and Y share the signal when the phase is off; then the name decides.
_SAMPLED_RECORDINGS = 24
_BLOCKS = (60, 20)  # Fine for sharp features, coarse for a noisy current.
_IDLE_LEVELS = 8
_FOLLOWS_THE_BIAS = 0.75  # A current that rises as V^7 still has r = 0.75.


@dataclass(frozen=True)
class Channel:
    heading: str
    sign: float = 1.0
    differentiate: bool = False
    alone: bool = False
    """Use this one column, and not the channel's other sweeps."""

    def rows(self, recording: Recording) -> list[Array]:
        """The sweeps of this channel; none if the recording lacks it."""
        key = str if self.alone else channel_key
        names = [name for name in recording.channels if key(name) == key(self.heading)]
        return [row for name in single_sweeps(names) for row in recording.channels[name]]

    def sweeps(self, recording: Recording) -> list[Sweep]:
        found = [
            sweep
            for row in self.rows(recording)
            for sweep in split_sweeps(recording.bias, self.sign * row, recording.label)
        ]
        if not self.differentiate:
            return found
        long_enough = [sweep for sweep in found if sweep.bias.size > 2]
        return [Sweep(one.bias, 1e3 * np.gradient(one.signal, one.bias)) for one in long_enough]


def choose_channel(
    recordings: Sequence[Recording], asked: str | None, source: str, log: Log
) -> Channel:
    """One channel for the whole measurement. A plain table keeps its sign."""
    headings = list(dict.fromkeys(name for each in recordings for name in each.channels))
    raw = any(each.instrument for each in recordings)
    sample = recordings[:: len(recordings) // _SAMPLED_RECORDINGS + 1]
    names = sorted((group[0] for group in grouped(headings).values()), key=kind_of)
    if not raw:
        names = [name for name in names if _has_values(Channel(name), recordings)] or names
    current = next((name for name in names if kind_of(name) == Kind.CURRENT), None)
    if asked:
        return _asked_channel(asked, headings, current if raw else None, sample, source, log)
    candidates = [name for name in names if kind_of(name) < Kind.CURRENT]
    if not raw and len(names) == 1 and not current and not SECOND_DERIVATIVE.search(names[0]):
        return _by_name(names[0], None, raw, sample, log)
    if not raw and candidates and kind_of(candidates[0]) == Kind.DIDV:
        rivals = [name for name in candidates if kind_of(name) == Kind.DIDV]
        if len(rivals) > 1:
            log.warnings.append(f"Used {rivals[0]} of {listed(rivals)}. `channel` picks another.")
        return _by_name(rivals[0], None, raw, sample, log)
    scores = _correlations(candidates, current, sample) if current else {}
    named = [name for name in candidates if kind_of(name) < Kind.UNKNOWN]
    if scores:
        best = max(scores, key=lambda name: abs(scores[name]) - _NAME_BONUS * kind_of(name))
        inverted = raw and scores[best] < 0
        log.notes.append(
            f"Used {best}{', inverted' if inverted else ''}: it follows the derivative of "
            f"the current (r = {scores[best]:+.2f})."
        )
        return Channel(best, -1.0 if inverted else 1.0)
    if current and not any(_varies(Channel(name), sample) for name in named):
        return _current_channel(current, sample, log)
    varying = [name for name in candidates if _varies(Channel(name), sample)]
    if named or 1 in (len(candidates), len(varying)):
        return _by_name((named or varying or candidates)[0], current, raw, sample, log)
    raise HamfitError(
        f"{source} has no channel named like dI/dV or a current. It has "
        f"{listed([quoted(name) for name in names]) or 'only the bias'}. Name one with `channel`."
    )


def _by_name(
    name: str, current: str | None, raw: bool, sample: Sequence[Recording], log: Log
) -> Channel:
    if _looks_like_a_current(Channel(name), sample):
        remark = f"{name} passes through zero with the bias, as a current does."
        if kind_of(name) >= Kind.UNKNOWN:
            log.warnings.append(f"{remark} If it is dI/dV, pass `channel={name}`.")
            return _current_channel(name, sample, log)
        log.warnings.append(f"{remark} If it is one, pass `channel={DERIVATIVE_PREFIX}{name}`.")
    if current:
        log.warnings.append(
            f"No channel follows the derivative of the current, so {name} was chosen by its name. "
            "Check the spectra. `channel` picks another."
        )
    elif raw:
        log.warnings.append(f"Took {name} as dI/dV, with no current to check it against.")
    return Channel(name)


def _current_channel(name: str, sample: Sequence[Recording], log: Log) -> Channel:
    log.warnings.append(
        f"There is no usable lock-in channel, so dI/dV is the numerical derivative of {name}."
    )
    curves = [_mean_curve(Channel(name), each) for each in sample]
    if any(_saturates(curve.signal) for curve in curves if curve):
        log.warnings.append("The current saturates. Leave that part out with `max_bias`.")
    trend = sum(_trend(curve) for curve in curves if curve)
    return Channel(name, -1.0 if trend < 0 else 1.0, differentiate=True)


def _asked_channel(
    asked: str,
    headings: list[str],
    current: str | None,
    sample: Sequence[Recording],
    source: str,
    log: Log,
) -> Channel:
    wanted = asked.removeprefix(DERIVATIVE_PREFIX).strip().casefold()
    firsts = [group[0] for group in grouped(headings).values()]
    words = name_and_unit(wanted)[0].replace(" ", "")
    plain = {name: name_and_unit(untagged(name))[0].replace(" ", "") for name in firsts}
    matches = (
        [name for name in headings if name.casefold() == wanted][:1]
        or [name for name in firsts if words == plain[name]]
        or [name for name in firsts if words and words in plain[name]]
    )
    if len(matches) != 1:
        raise HamfitError(
            f"{source} has {'several channels like' if matches else 'no channel'} {quoted(asked)}. "
            f"`channel` takes {listed([quoted(name) for name in matches or firsts], most=30)}."
        )
    name = matches[0]
    alone = name not in firsts
    if asked.startswith(DERIVATIVE_PREFIX) or kind_of(name) == Kind.CURRENT:
        log.notes.append(f"dI/dV is the numerical derivative of {name}, as asked.")
        return Channel(name, _current_channel(name, sample, Log()).sign, True, alone)
    inverted = bool(current and _correlations([name], current, sample).get(name, 0) < 0)
    log.notes.append(f"Used {name}{', inverted' if inverted else ''}, as asked.")
    return Channel(name, -1.0 if inverted else 1.0, alone=alone)


def _correlations(
    candidates: Sequence[str], current: str, sample: Sequence[Recording]
) -> dict[str, float]:
    """The correlation with the current's derivative, for the channels where it is convincing."""
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in candidates}
    for recording in sample:
        curve = _mean_curve(Channel(current), recording)
        if curve is None:
            continue
        others = {name: _mean_curve(Channel(name), recording) for name in candidates}
        signals = {
            name: np.interp(curve.bias, other.bias, other.signal)
            for name, other in others.items()
            if other
        }
        slopes = [_smooth_slope(curve, blocks) for blocks in _BLOCKS]
        r = _pearson(curve.bias, curve.signal, *slopes, *signals.values()).tolist()
        # Some amplifiers invert the current, but conductance is positive.
        sign = -1 if round(r[0][1]) < 0 else 1
        for name, row in zip(signals, r[2 + len(slopes) :], strict=True):
            score = sign * max(row[2 : 2 + len(slopes)], key=abs)
            found[name].append((score, max(map(abs, row[:2]))))
    scores = {}
    for name, pairs in found.items():
        score, mimic = np.mean(pairs, axis=0) if pairs else (0, 0)
        # On one polarity a copy of the bias or of the current also rises as dI/dV does.
        least = _ENOUGH if kind_of(name) < Kind.UNKNOWN else max(_ENOUGH_WITHOUT_A_NAME, mimic)
        if abs(score) > least:
            scores[name] = float(score)
    return scores


def _mean_curve(channel: Channel, recording: Recording) -> Sweep | None:
    """The channel's mean at each bias where it has a value; None if there are too few."""
    rows = np.array(channel.rows(recording))
    if not rows.size:
        return None
    good = np.isfinite(rows) & np.isfinite(recording.bias)
    bias, point = np.unique(np.broadcast_to(recording.bias, rows.shape)[good], return_inverse=True)
    if bias.size < 8:
        return None
    return Sweep(bias, np.bincount(point, rows[good]) / np.bincount(point))


def _smooth_slope(curve: Sweep, blocks: int) -> Array:
    """Differences between block means, since the point-to-point derivative is mostly noise."""
    blocks = min(blocks, curve.bias.size)
    edges = np.arange(blocks + 1) * curve.bias.size // blocks
    starts, counts = edges[:-1], edges[1:] - edges[:-1]
    bias, signal = (np.add.reduceat(part, starts) / counts for part in (curve.bias, curve.signal))
    return np.interp(curve.bias, (bias[1:] + bias[:-1]) / 2, np.diff(signal) / np.diff(bias))


def _pearson(*curves: Array) -> Array:
    """The correlation of each curve with each, and 0 with a flat one."""
    return np.nan_to_num(np.corrcoef(curves))


def _trend(curve: Sweep) -> int:
    """1 if the curve mostly rises, -1 if it mostly falls, and otherwise 0."""
    return round(float(_pearson(curve.bias, curve.signal)[0, 1]))


def _saturates(current: Array) -> bool:
    at_limit = np.abs(current) > 0.999 * np.abs(current).max()
    return bool(at_limit.sum() > max(4, 0.02 * current.size))


def _has_values(channel: Channel, recordings: Sequence[Recording]) -> bool:
    return any(np.isfinite(row).any() for each in recordings for row in channel.rows(each))


def _varies(channel: Channel, sample: Sequence[Recording]) -> bool:
    """An input with nothing wired to it only flickers between a few of its converter's levels."""
    rows = (row[np.isfinite(row)] for each in sample for row in channel.rows(each))
    return any(np.unique(row).size > min(_IDLE_LEVELS, row.size // 4) for row in rows)


def _looks_like_a_current(channel: Channel, sample: Sequence[Recording]) -> bool:
    """Whether it has the sign of the bias, or the opposite one, and grows with it."""
    curve = _mean_curve(channel, sample[0])
    if curve is None or not curve.bias[0] < 0 < curve.bias[-1]:
        return False
    at_zero = abs(np.interp(0, curve.bias, curve.signal)) / np.ptp(curve.signal)
    rising = abs(_pearson(curve.bias, curve.signal)[0, 1]) > _FOLLOWS_THE_BIAS
    return bool(curve.signal[0] * curve.signal[-1] < 0 and at_zero < 0.1 and rising)
