"""Different measurements must not be averaged as repeats of one."""

import re
from collections.abc import Sequence

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import quoted
from hamfit.formats.spectra.channel_names import Kind, channel_key, kind_of, untagged
from hamfit.formats.spectra.recordings import Recording
from hamfit.formats.spectra.roles import CONDITION, SWEEP
from hamfit.formats.spectra.tip_positions import CLOSEST_SITES
from hamfit.formats.tables.columns import Column, Table, is_ordered, repeats


def refuse_mixed_rows(table: Table, bias: Column, sites: Sequence[Array]) -> None:
    """`sites` holds each site's rows. Only a column named as a sweep may tell its sweeps apart."""
    sites = [rows for rows in sites if not is_ordered(bias.values[rows])]
    counted = any(SWEEP.fullmatch(column.name) for column in table.columns)
    for column in filter(_may_be_a_condition, table.columns if sites else ()):
        keys = np.unique(column.texts or column.values, return_inverse=True)[1]
        counts = [np.unique(keys[rows]).size for rows in sites]
        if CONDITION.fullmatch(column.name):  # A gauge's readings scatter about the set values.
            mixed = 1 < counts[0] <= 50 and repeats(bias.values[sites[0]])
        elif counted and keys.max() >= 2 * max(counts):
            continue  # Each counted sweep has its own time or height.
        else:
            mixed = False
        if mixed or any(_splits(keys[rows], bias.values[rows]) for rows in sites):
            raise HamfitError(
                f"{table.source} holds several measurements, told apart by the column "
                f"{quoted(column.heading or f'column {table.columns.index(column) + 1}')}. Save "
                "each in its own file. If they are repeats to average, name that column sweep."
            )


def _may_be_a_condition(column: Column) -> bool:
    if SWEEP.fullmatch(column.name) or kind_of(column.heading) <= Kind.QUADRATURE:
        return False
    if column.texts:
        return any(map(untagged, set(column.texts)))
    return repeats(column.values[:200])


def _splits(keys: Array, bias: Array) -> bool:
    """Whether each key has a sweep of its own: in a block of rows, or at every bias."""
    keys, bias = keys[np.isfinite(bias)], bias[np.isfinite(bias)]
    sizes = np.unique(keys, return_counts=True)[1]
    if sizes.size < 2 or sizes.min() < 3:
        return False
    parts = np.split(bias[np.argsort(keys, kind="stable")], np.cumsum(sizes)[:-1])
    if np.count_nonzero(np.diff(keys)) < len(parts):
        return bool(sum(map(np.ptp, parts)) > 1.1 * np.ptp(bias))
    points = np.unique(bias).size
    return all(np.unique(part).size > 0.9 * points for part in parts)


def refuse_unlike_repeats(recordings: Sequence[Recording], source: str) -> None:
    """Repeats differ by a counter or a direction. site2_bad is no repeat of site2."""
    firsts: dict[tuple[int, str], Recording] = {}
    for each in recordings:
        for channel in each.channels if each.number is not None else ():
            first = firsts.setdefault((each.number or 0, channel_key(channel)), each)
            if first is each or _words(first.label) == _words(each.label):
                continue
            apart = np.subtract(first.position or (0, 0), each.position or (0, 0))
            if np.hypot(*apart) < CLOSEST_SITES:
                raise HamfitError(
                    f"{source} has both {quoted(first.label)} and {quoted(each.label)} for site "
                    f"{each.number}. Remove one, or name repeats to average like site2_run1 and "
                    "site2_run2."
                )


def _words(label: str) -> set[str]:
    stem = re.sub(r"\.[a-z][a-z\d]{1,3}$|\.3ds$", "", label.casefold())
    return set(re.findall(r"[^\W\d_]+", untagged(stem))) - {"repeat", "rep"}
