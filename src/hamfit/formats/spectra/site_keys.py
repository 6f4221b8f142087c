"""The number or position that a table's key or label gives to a site."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from hamfit.core.arrays import Array
from hamfit.formats.messages import Log, listed, quoted
from hamfit.formats.spectra.channel_names import untagged
from hamfit.formats.spectra.numbering import (
    NANOMETRES,
    find_cells,
    find_distances,
    find_numbering,
    off_chain,
)
from hamfit.formats.spectra.recordings import Recording, along_a_line
from hamfit.formats.tables.columns import (
    Column,
    is_whole,
)


def identified(
    recordings: list[Recording], keys: Sequence[str] | Array, column: Column, log: Log
) -> list[Recording]:
    """Give each recording the number or position that its key stands for."""
    if not isinstance(keys, np.ndarray):
        return named_sites(
            [replace(r, label=k) for r, k in zip(recordings, keys, strict=True)], log
        )
    pairs = [
        (one, key) for one, key in zip(recordings, keys.tolist(), strict=True) if isfinite(key)
    ]
    if column.unit.lower() not in NANOMETRES and is_whole(keys):
        return [replace(one, label=f"site {key:.0f}", number=int(key)) for one, key in pairs]
    scale = to_nanometres(column.unit, keys)
    labelled = [replace(one, label=f"{key:g} {column.unit}".strip()) for one, key in pairs]
    return along_a_line(labelled, [key * scale for _, key in pairs])


def named_sites(recordings: list[Recording], log: Log) -> list[Recording]:
    """Number the recordings by their labels, and leave out those that are not sites."""
    labels = [each.label for each in recordings]
    kept = [each for each, off in zip(recordings, off_chain(labels), strict=True) if not off]
    kept = kept or recordings
    names = [untagged(each.label) for each in kept]
    if distances := find_distances(names):
        kept = along_a_line(kept, distances)
    elif numbering := find_cells(names, log) or find_numbering(names):
        kept = [
            replace(each, number=number, counted=not numbering.explicit)
            for each, number in zip(kept, numbering.numbers, strict=True)
            if number is not None
        ]
    else:
        log.notes.append("The sites have no numbers, and were taken in the table's order.")
    taken = {each.label for each in kept}
    if strays := [quoted(label) for label in labels if label not in taken]:
        log.warnings.append(f"Not taken for a site: {listed(strays)}.")
    return kept


def to_nanometres(unit: str, places: Array) -> float:
    in_metres = np.abs(np.nan_to_num(places)).max(initial=0) < 1e-5
    return NANOMETRES.get(unit.lower(), 1e9 if in_metres else 1.0)
