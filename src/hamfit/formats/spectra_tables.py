"""Spectra in tables: long, a column per site, a row per site, or a single site."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats import cells
from hamfit.formats.bias_units import millivolts_per
from hamfit.formats.channel_names import Kind, kind_of, untagged
from hamfit.formats.headings import name_and_unit
from hamfit.formats.numbering import find_numbering, off_chain, refuse_several_series, without_site
from hamfit.formats.recordings import Recording
from hamfit.formats.sweeps import MAX_SITES, Log, check_size, listed
from hamfit.formats.table import Column, Table, make_column
from hamfit.formats.text import quoted

_BIAS = re.compile(
    r"(?!.*\b(?:di|didv|current|conductance|site|atom)\b).*\b(?:v?bias\w*|\w*voltage|energy)\b.*"
    r"|(?:[uve]|m?ev|mv|volts?|v ?(?:b|s|dc|sample|tip))(?: ?\d+)?"
)
_SITE = re.compile(r"(?:site|atom|spin|unit)s? ?(?:index|idx|number|num|no|nr|id|label|name|n)?")
_POSITION = re.compile(r"(?:tip )?(?:position|pos|distance|dist|x)")
_SWEEP = re.compile(r"(?:sweep|repeat|rep|run|pass|trace|direction|dir|polarity)\b.*")
_CONDITION = re.compile(r"(?:b|b ?z|(?:magnetic |b )?field|t|temp\w*|chain|sample|dataset)(?: id)?")
_NANOMETRES = {"nm": 1.0, "m": 1e9, "pm": 1e-3, "å": 0.1, "a": 0.1, "angstrom": 0.1}
_LAYOUTS = "Give the columns site, bias_mV and didv, or bias_mV and then a column per site."


def table_recordings(table: Table, log: Log, *, one_site: bool = False) -> list[Recording]:
    """`one_site` says that the file is one of a folder, so its columns are channels."""
    log.warnings.extend(table.warnings)
    table = _with_headings(table)
    if rows := _row_per_site(table, log):
        return rows
    site = _named_site_column(table)
    _refuse_numbers_as_text(table, site)
    biases = [column for column in table.numeric if is_bias(column)]
    biases = [column for column in biases if _is_swept(column.values)] or biases[:1]
    site = site or _guessed_site_column(table, biases[:1])
    biases = biases or [_guessed_bias_column(table, site)]
    others = [
        column
        for column in table.columns
        if column is not site and column not in biases and column.texts is None
    ]
    others = [
        replace(column, heading=column.heading or f"column {table.columns.index(column) + 1}")
        for column in others
        if not _counts_rows(column)
    ]
    if not others:
        raise HamfitError(f"{table.source} has {table.describe()}, and no dI/dV. {_LAYOUTS}")
    if len(biases) == 1 and (dropped := int(np.isnan(biases[0].values).sum())):
        log.warnings.append(f"{table.source}: rows left out for lack of a bias: {dropped}.")
    if site:
        return _long(table, site, biases[0], others, log)
    if not _are_sites(others, one_site):
        return [Recording(table.source, biases[0].values, _channels(others), _unit(biases[0]))]
    return _column_per_site(table, biases, others, log)


def is_bias(column: Column) -> bool:
    return _BIAS.fullmatch(column.name) is not None


def _refuse_numbers_as_text(table: Table, site: Column | None) -> None:
    for column in table.columns:
        cell = next(filter(cells.is_text, column.texts or ()), "")
        if column is not site and cells.is_misspelt_number(cell):
            raise HamfitError(
                f"{table.source}: the column {quoted(column.heading)} holds text such as "
                f"{quoted(cell)}. Write plain numbers, with the unit in the heading."
            )


def _unit(bias: Column) -> str:
    return bias.name if bias.name in ("mv", "mev", "ev", "volt", "volts") else bias.unit


def _channels(columns: Sequence[Column], rows: Array | slice = slice(None)) -> dict[str, Array]:
    stacks: dict[str, list[Array]] = {}
    for column in columns:
        stacks.setdefault(column.heading, []).append(column.values[rows])
    return {heading: np.array(stack) for heading, stack in stacks.items()}


def _counts_rows(column: Column) -> bool:
    return column.values.size > 3 and column.values[0] in (0, 1) and _steps_by_one(column.values)


def _steps_by_one(values: Array) -> bool:
    return bool((np.diff(values) == 1).all())


def _is_swept(values: Array) -> bool:
    """Whether the values move as a bias does: steadily, and in steps of like size."""
    steps = np.diff(values[np.isfinite(values)])
    if steps.size < 2 or not (typical := np.median(np.abs(steps))):
        return False
    turns = np.count_nonzero(steps[1:] * steps[:-1] <= 0)
    alike = np.abs(np.diff(steps)) < 0.2 * typical
    return bool(turns <= steps.size / 4 and alike.mean() > 0.7)


def _with_headings(table: Table) -> Table:
    """Make headings of a first row that holds site numbers or bias values."""
    if table.has_headings or len(table.columns) < 3 or table.columns[0].values.size < 3:
        return table
    corner, *rest = table.columns
    first = np.array([column.values[0] for column in rest])
    numbers = first[0] in (0, 1) and _steps_by_one(first)
    if not numbers and not (first.size >= 16 and _is_swept(first) and _is_even(first)):
        return table
    if corner.texts or not _is_swept(corner.values) or corner.values[0] in (0, -1):
        headings = [repr(float(value)).removesuffix(".0") for value in first]
        texts = corner.texts and corner.texts[1:]
        columns = [make_column(corner.texts[0] if corner.texts else "", corner.values[1:], texts)]
        if not numbers and not corner.texts and not _is_whole(corner.values[1:]):
            columns[0] = make_column("site", np.arange(1.0, corner.values.size))
            columns.append(make_column(repr(float(corner.values[0])), corner.values[1:]))
        columns += [make_column(h, c.values[1:]) for h, c in zip(headings, rest, strict=True)]
        return replace(table, columns=tuple(columns))
    return table


def _is_even(values: Array) -> bool:
    return bool(np.ptp(np.diff(values)) < 0.1 * np.abs(np.diff(values)).max())


def _is_whole(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return bool((values == np.round(values)).all() and (np.abs(values) < 1e15).all())


def _heading_numbers(columns: Sequence[Column]) -> tuple[Array, str] | None:
    """The headings as numbers and their unit, if all are like '0.5' or '0.5 mV'."""
    parts = [re.fullmatch(r"(.*?\d)\s*\(?([^\W\d]*)\)?", each.heading[:50]) for each in columns]
    if not all(part and cells.is_number(part[1]) for part in parts):
        return None
    try:
        numbers = [float(part[1].replace(",", ".")) for part in parts if part]
    except ValueError:
        return None
    return np.array(numbers), parts[-1][2] if parts[-1] else ""


def _row_per_site(table: Table, log: Log) -> list[Recording]:
    corner, *rest = table.columns
    if len(rest) < 8 or not (found := _heading_numbers(rest)):
        return []
    bias, unit = found
    says_site = _SITE.match(corner.name) or _POSITION.fullmatch(corner.name) or corner.texts
    counts_sites = len(rest) > corner.values.size and _is_whole(corner.values)
    numbered_columns = _steps_by_one(bias) and bias[0] in (0, 1) and _BIAS.fullmatch(corner.name)
    if not (says_site or millivolts_per(unit) or (counts_sites and not numbered_columns)):
        return []
    check_size(corner.values.size, MAX_SITES, "sites", table.source)
    if not unit and millivolts_per(corner.unit):
        unit = corner.unit
    signal = np.array([column.values for column in rest]).T
    keys = corner.texts or corner.values
    recordings = [Recording("", bias, {"dI/dV": row[None]}, unit) for row in signal]
    log.notes.append("Read a row per site, with the bias in the headings.")
    return _identified(recordings, keys, corner, log)


def _named_site_column(table: Table) -> Column | None:
    for column in table.columns:
        # "site A" over a signal is a site, and not the column of site numbers.
        if _SITE.fullmatch(column.name) and (column.texts or _repeats(column.values)):
            return column
    for column in table.numeric:
        if _POSITION.fullmatch(column.name) and _repeats(column.values):
            return column
    return None


def _repeats(values: Array) -> bool:
    return 2 * np.unique(values).size <= values.size


def _guessed_site_column(table: Table, bias: Sequence[Column]) -> Column | None:
    """A column of a few labels or small whole numbers, each of which runs over the bias again."""
    if len(table.columns) < 3 or (bias and _is_one_sweep(bias[0].values)):
        return None
    for column in table.columns:
        if column in bias or _SWEEP.fullmatch(column.name) or _CONDITION.fullmatch(column.name):
            continue
        keys = np.array(column.texts) if column.texts else column.values
        labels = column.texts or (_is_whole(keys) and np.abs(np.nan_to_num(keys)).max() < MAX_SITES)
        count = np.unique(keys).size
        in_blocks = np.count_nonzero(keys[1:] != keys[:-1]) == count - 1
        if labels and count > 1 and keys.size >= count * (4 if in_blocks else count):
            if column.texts and not any(map(untagged, set(column.texts))):
                continue
            return column
    return None


def _is_one_sweep(bias: Array) -> bool:
    steps = np.diff(bias[np.isfinite(bias)])
    return bool((steps > 0).all() or (steps < 0).all())


def _guessed_bias_column(table: Table, site: Column | None) -> Column:
    columns = [column for column in table.numeric if column is not site]
    if len(columns) > 2 and _counts_rows(columns[0]) and _is_swept(columns[1].values):
        columns = columns[1:]
    for column in columns[: 2 if site else 1]:
        nameless = column.name in ("", "x", "0") or millivolts_per(column.unit)
        swept = _is_swept(column.values) or (site and _repeats(column.values))
        if nameless and swept and kind_of(column.heading) > Kind.QUADRATURE:
            return column
    raise HamfitError(f"{table.source} has {table.describe()}, and no bias among them. {_LAYOUTS}")


def _long(
    table: Table, site: Column, bias: Column, others: list[Column], log: Log
) -> list[Recording]:
    keys = np.array(site.texts) if site.texts else site.values
    known = keys != "" if site.texts else np.isfinite(keys)
    if known[0] and known.mean() < 0.5:  # Merged cells: the site stands only on its first row.
        keys, known = keys[np.flatnonzero(known)[np.cumsum(known) - 1]], np.ones_like(known)
    if dropped := int((~known).sum()):
        log.warnings.append(f"{table.source}: rows left out for lack of a site: {dropped}.")
    distinct, index = np.unique(keys[known], return_inverse=True)
    if not distinct.size:
        raise HamfitError(f"{table.source}: the column {quoted(site.heading)} is empty.")
    check_size(distinct.size, MAX_SITES, "sites", table.source)
    order = np.flatnonzero(known)[np.argsort(index, kind="stable")]
    groups = np.split(order, np.cumsum(np.bincount(index))[:-1])
    _refuse_mixed_conditions(table, bias, groups)
    signals = [column for column in others if not _SWEEP.fullmatch(column.name)]
    in_file_order = sorted(range(len(groups)), key=lambda group: groups[group][0])
    recordings = [
        Recording("", bias.values[groups[at]], _channels(signals, groups[at]), _unit(bias))
        for at in in_file_order
    ]
    found = distinct[in_file_order]
    return _identified(recordings, found.tolist() if site.texts else found, site, log)


def _refuse_mixed_conditions(table: Table, bias: Column, groups: list[Array]) -> None:
    """Rows taken at several fields, or on several chains, must not be averaged as repeats."""
    if not any(_repeats(bias.values[rows]) for rows in groups):
        return
    for column in table.columns:
        keys = np.array(column.texts) if column.texts else column.values
        if _CONDITION.fullmatch(column.name) and 1 < np.unique(keys[groups[0]]).size <= 50:
            raise HamfitError(
                f"{table.source} holds several measurements, told apart by the column "
                f"{quoted(column.heading)}. Save each in its own file."
            )


def _identified(
    recordings: list[Recording], keys: Sequence[str] | Array, column: Column, log: Log
) -> list[Recording]:
    """Give each recording the number or position that its key stands for."""
    if not isinstance(keys, np.ndarray):
        return _named([replace(r, label=k) for r, k in zip(recordings, keys, strict=True)], log)
    pairs = [(one, key) for one, key in zip(recordings, keys, strict=True) if np.isfinite(key)]
    scale = _NANOMETRES.get(column.unit.lower())
    if scale is None and _is_whole(keys):
        return [replace(one, label=f"site {key:.0f}", number=int(key)) for one, key in pairs]
    scale = scale or (1e9 if np.nanmax(np.abs(keys)) < 1e-5 else 1.0)
    return [
        replace(one, label=f"{key:g} {column.unit}".strip(), position=(key * scale, 0.0))
        for one, key in pairs
    ]


def _named(recordings: list[Recording], log: Log) -> list[Recording]:
    """Number the recordings by their labels, and leave out those that are not sites."""
    labels = [each.label for each in recordings]
    kept = [each for each, off in zip(recordings, off_chain(labels), strict=True) if not off]
    kept = kept or recordings
    numbering = find_numbering([untagged(each.label) for each in kept])
    if numbering:
        kept = [
            replace(each, number=number, counted=not numbering.explicit)
            for each, number in zip(kept, numbering.numbers, strict=True)
            if number is not None
        ]
    else:
        log.notes.append("The sites have no numbers, and were taken in the table's order.")
    names = {each.label for each in kept}
    if strays := [quoted(label) for label in labels if label not in names]:
        log.warnings.append(f"Not taken for a site: {listed(strays)}.")
    return kept


def _are_sites(columns: Sequence[Column], one_site: bool) -> bool:
    """Whether the columns are sites, and not the channels or sweeps of one site."""
    names = [untagged(column.heading) for column in columns]
    numbering = find_numbering(names)
    if numbering and numbering.explicit:
        return True
    if one_site or len(columns) == 1:
        return False
    if _heading_numbers(columns):
        return True
    if len(set(names)) == 1:
        return len({column.heading for column in columns}) == 1
    kinds = [kind_of(name) for name in names]
    if Kind.LOCK_IN in kinds and (Kind.QUADRATURE in kinds or kinds.count(Kind.CURRENT) == 1):
        return False
    return numbering is not None or max(map(kinds.count, (Kind.UNKNOWN, Kind.DIDV))) > 1


def _column_per_site(
    table: Table, biases: list[Column], signals: list[Column], log: Log
) -> list[Recording]:
    check_size(len(signals), 2 * MAX_SITES, "sites", table.source)
    place = {id(column.values): index for index, column in enumerate(table.columns)}
    numeric = _heading_numbers(signals)
    kinds = [Kind.UNKNOWN if numeric else _site_column_kind(column) for column in signals]
    recordings = []
    for column, kind in zip(signals, kinds, strict=True):
        # With a bias column per site, each signal goes with the nearest one on its left.
        left = [bias for bias in biases if place[id(bias.values)] < place[id(column.values)]]
        bias = left[-1] if left else biases[0]
        if kind == Kind.CURRENT and min(kinds) < Kind.CURRENT:
            continue
        if kind == Kind.NOT_A_SIGNAL:
            log.notes.append(f"Left out the column {quoted(column.heading)}.")
            continue
        channel = "Current" if kind == Kind.CURRENT else "dI/dV"
        recordings.append(
            Recording(column.heading, bias.values, {channel: column.values[None]}, _unit(bias))
        )
    if not recordings:
        raise HamfitError(f"{table.source} has {table.describe()}, and no dI/dV. {_LAYOUTS}")
    if texts := [quoted(column.heading) for column in table.columns if column.texts]:
        log.warnings.append(f"Left out the columns of text: {listed(texts)}.")
    if not table.has_headings:
        log.notes.append("With no headings, took a bias column and then a column per site.")
        return recordings
    if numeric:
        return _identified(recordings, numeric[0], Column("", "", numeric[1], numeric[0]), log)
    refuse_several_series([each.label for each in recordings], table.source)
    return _named(recordings, log)


def _site_column_kind(column: Column) -> Kind:
    """A single letter, as in A, B, C or y1, y2, y3, is only a label. I1, I2, I3 are currents."""
    rest = without_site(column.heading)
    letter = name_and_unit(rest)[0]
    if len(letter) <= 1 and (letter != "i" or rest == column.heading):
        return Kind.UNKNOWN
    return kind_of(rest)
