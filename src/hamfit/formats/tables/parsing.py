"""The one reader of text tables: named columns of numbers, with no physics."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.kinds import file_kind
from hamfit.formats.messages import listed, quoted
from hamfit.formats.tables import cells
from hamfit.formats.tables.body import Body, read_body
from hamfit.formats.tables.columns import Column, Table, make_column
from hamfit.formats.tables.header import Header, find_header
from hamfit.formats.tables.shape import Shape, is_filled, not_a_number
from hamfit.formats.tables.spreadsheets import sheet_lines
from hamfit.formats.text import read_lines

_MOST_REMARKS = 2000
_WRAPPED = re.compile(r'"((?:[^"]|"")*)"[;,\t]*')


def read_tables(path: Path) -> dict[str, Table]:
    """A text table, or each sheet of data in a workbook, as people and programs save them."""
    if file_kind(path) != "spreadsheet":
        return {"": parse_table(read_lines(path), path.name)}
    sheets, others = sheet_lines(path)
    if not sheets:
        raise HamfitError(f"{path.name} has no sheet with numbers. Save it again, with its values.")
    left_out = tuple(f"{path.name}: left out the sheet {quoted(name)}." for name in others)
    tables = {
        name: parse_table(lines, f"{path.name}, sheet {name}" if len(sheets) > 1 else path.name)
        for name, lines in sheets.items()
    }
    return {
        name: replace(one, warnings=one.warnings + left_out, remarks=(name, *one.remarks))
        for name, one in tables.items()
    }


def read_table(path: Path) -> Table:
    """The one table in a file."""
    tables = read_tables(path)
    if len(tables) > 1:
        raise several_sheets(path.name, list(tables))
    return next(iter(tables.values()))


def several_sheets(source: str, names: Sequence[str]) -> HamfitError:
    return HamfitError(
        f"{source} has a table on each of the sheets {listed([quoted(name) for name in names])}. "
        "Hide the others, or save the one that you want as its own file."
    )


def parse_table(lines: Sequence[str], source: str, skip: int = 0) -> Table:
    """The table in these lines, after the first `skip` of them."""
    lines = _unwrapped(lines[skip:] if skip else lines)
    shape = Shape.of(lines, source)
    first = next(at for at, line in enumerate(lines) if shape.starts_data(line))
    last = next(at for at in reversed(range(len(lines))) if shape.holds_data(lines[at]))
    above = _filled(lines, range(first - 1, -1, -1), 1)
    below = _filled(lines, range(last + 1, len(lines)), 3)
    for at in above + below[:1]:
        if misspelt := shape.misspelt_number(lines[at]):
            raise not_a_number(source, skip + at + 1, misspelt)
    header = find_header([""] * skip + list(lines[:first]), shape, source)
    corner = cells.split(lines[first], shape.separator)
    if not header.headings and first < last and not corner[0] and all(corner[1:]):
        header = replace(header, headings=corner)  # Numbers as headings, with an empty corner.
        first = _filled(lines, range(first + 1, last + 1), 1)[0]
    body = read_body(lines[first : last + 1], skip + first + 1, shape, header, source)
    values, warnings = body.values, body.warnings
    values[np.isinf(values)] = np.nan
    if last == len(lines) - 1 and _ends_in_a_cut_number(values):
        values[np.flatnonzero(np.isfinite(values[:, -1]))[-1], -1] = np.nan
        warnings.append(f"{source} seems to end in the middle of a number, which was left out.")
    warnings += [
        f"{source}, line {skip + at + 1}: left out {quoted(lines[at])}, below the table."
        for at in below
        if any(map(cells.is_number, cells.split(lines[at], shape.separator)))
    ]
    titles = *((0, title) for title in header.titles), *body.titles
    around = *lines[:first][-_MOST_REMARKS:], *lines[last + 1 :][:_MOST_REMARKS]
    remarks = [x for x in around if x and cells.split(x, shape.separator) != header.headings]
    remarks += [title for _, title in body.titles[:_MOST_REMARKS]]
    columns = _columns(header, body, shape)
    return Table(source, columns, titles, tuple(warnings), tuple(x[:500] for x in remarks))


def _unwrapped(lines: Sequence[str]) -> Sequence[str]:
    """A spreadsheet that did not split a file into columns saves each line as one quoted cell."""
    rows = (line for line in lines[len(lines) // 2 :] if is_filled(line))
    row = _WRAPPED.fullmatch(next(rows, ""))
    if not row or cells.is_number(row[1]) or not any(mark in row[1] for mark in cells.SEPARATORS):
        return lines
    return [x[1].replace('""', '"') if (x := _WRAPPED.fullmatch(line)) else line for line in lines]


def _filled(lines: Sequence[str], among: range, most: int) -> list[int]:
    return list(islice((at for at in among if is_filled(lines[at])), most))


def _columns(header: Header, body: Body, shape: Shape) -> tuple[Column, ...]:
    headings, groups = header.headings, header.groups
    if len(headings) == shape.width - 1 and (np.diff(body.values[0]) == 1).all():
        headings, groups = ["", *headings], ["", *groups]  # R gives its row numbers no heading.
    names = list(zip_longest(headings, groups, fillvalue="")) + [("", "")] * len(body.values)
    columns = [
        make_column(heading, values, body.texts.get(at), group)
        for at, (values, (heading, group)) in enumerate(zip(body.values, names, strict=False))
    ]
    used = [at for at, column in enumerate(columns) if column.heading or not column.is_empty]
    # Among headings an unnamed, empty column is a margin. Without them it holds a place.
    if used and not any(headings):
        return tuple(columns[used[0] : used[-1] + 1])
    return tuple(columns[at] for at in used) or tuple(columns)


def _ends_in_a_cut_number(values: Array) -> bool:
    """A copy that stops within '1.85e-12' leaves a valid number of a very different size."""
    filled = np.flatnonzero(np.isfinite(values[:, -1]))
    if not filled.size or values.shape[1] < 8:
        return False
    sizes = np.abs(np.nan_to_num(values[filled[-1]]))
    return bool(0 < sizes[:-1].max() < sizes[-1] / 1e3)
