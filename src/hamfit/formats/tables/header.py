"""The headings among the lines above a table's numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from hamfit.formats.tables.cells import COMMENT, SEPARATORS, WHITESPACE, is_number, is_text, split
from hamfit.formats.tables.headings import UNIT
from hamfit.formats.tables.shape import RULE, Shape, is_filled, not_a_number, too_wide

_MOST_ROWS = 6
_UNIT = re.compile(UNIT, re.IGNORECASE)
_UNIT_CELL = re.compile(rf"{UNIT}|\w{{1,3}}/\w{{1,4}}|[(\[].*[)\]]|units?|[-#1%]?", re.IGNORECASE)
_DIDV = re.compile(r"di ?/? ?d[vu]", re.IGNORECASE)
_ORIGIN_ROLE = re.compile(r"(.+?) ?\(([XYZL]|[xy]Er)[±+-]*\d*\)")
_BRACKETS = r"[(\[][^)\]]{0,20}[)\]]"


@dataclass(frozen=True)
class Header:
    headings: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    """What another row says about the columns that share a heading."""
    rows: list[list[str]] = field(default_factory=list)
    """The rows that these came from. A table may repeat them further down."""
    titles: list[str] = field(default_factory=list)
    """The last few of the other lines."""


def find_header(above: Sequence[str], shape: Shape, source: str) -> Header:
    lines = _last_lines(above)
    rows = {at: _heading_cells(line, shape) for at, line in lines.items()}
    plain = [at for at, line in lines.items() if not COMMENT.match(line)]
    least = max(shape.width - 1, min(shape.width, 2))
    wide = [at for at in plain if len(rows[at]) >= least] or [
        at
        for at, row in rows.items()
        if len(row) == shape.width and not re.search(r"[:=]", lines[at])
    ]
    if shape.separator == WHITESPACE:
        wide = [at for at in wide if len(rows[at]) <= shape.width]
    if not wide:
        short = rows[plain[-1]] if plain else []
        if len(short) > 1 and shape.separator == "," and not any(map(is_number, short)):
            raise too_wide(source, len(above) + 1, shape.width, len(short))
        return Header(titles=list(lines.values()))
    _refuse_damaged_data(above, wide[-1], rows[wide[-1]], shape, source)
    # The names stand above the units; Origin writes its comments below both.
    unit_rows = [at for at in rows if at > wide[0] and _is_unit_row(rows[at])]
    units = next((at for at in unit_rows if sum(later > at for later in wide) <= 1), None)
    if units is not None and units < wide[-1] and units + 1 != wide[-1]:
        units = None
    names = wide[-1] if units is None else max(at for at in wide if at < units)
    headings = _without_program_marks(_without_origin_roles(rows[names]))
    if len(rows.get(names + 1, ())) == 1 and rows.get(names - 1, [0])[:1] == [""] and not units:
        headings[0] = rows[names + 1][0]  # pandas names a pivot table's index in a row of its own.
    if units is not None:
        headings = _with_units(headings, rows[units])
    beside = [at for at in (max(names, units or 0) + 1, names - 1) if len(rows.get(at, ())) > 1]
    used = sorted({names, units or names, *beside})
    return Header(
        headings,
        _groups(headings, [rows[at] for at in beside]),
        [rows[at] for at in used],
        [line for at, line in lines.items() if at not in (names, units)],
    )


def _last_lines(above: Sequence[str]) -> dict[int, str]:
    """The last few lines with words, by index. A quoted heading may run over several."""
    lines: dict[int, str] = {}
    at = len(above) - 1
    while at >= 0 and len(lines) < _MOST_ROWS:
        starts = range(at - 1, max(at - 50, -1), -1) if above[at].count('"') % 2 else ()
        start = next((earlier for earlier in starts if above[earlier].count('"') % 2), at)
        if not RULE.fullmatch(line := " ".join(above[start : at + 1])):
            lines[at] = line
        at = start - 1
    return dict(reversed(lines.items()))


def _heading_cells(line: str, shape: Shape) -> list[str]:
    """A line above the data as headings. It need not use the data's separator."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :].lstrip("# ")
        line = re.sub(r"(?i)^(?:columns?|fields)\s?[:=]\s*", "", line)
    if re.fullmatch(r"[^\W\d]+ \d+", line.strip()):
        return [line.strip()]  # 'Run 1' is a title, even above two columns.
    line = line.replace(r"\g(m)", "µ")  # As Origin writes it.
    own = split(line, shape.separator)
    if shape.separator == WHITESPACE:
        # "Bias (V)  dI/dV (nS)" and "bias site 1 site 2" have spaces inside their headings.
        ways = [split(line, mark) for mark in SEPARATORS[:-1]]
        ways += [re.split(r"\s{2,}", line.strip()), own]
        ways.append(re.findall(rf"\S+(?: \d+\b)?(?: {_BRACKETS})?", line))
        ways.append(re.split(r"(?<=[)\]]) (?![(\[])", line.strip()))
        ways.append(re.findall(rf"\S+(?: {_BRACKETS})?", line.replace('"', "")))
    else:
        ways = [own] if len(own) > 1 else [*(split(line, mark) for mark in SEPARATORS), own]
    return next((row for row in ways if len(row) == shape.width), ways[-1])


def _refuse_damaged_data(
    above: Sequence[str], at: int, row: list[str], shape: Shape, source: str
) -> None:
    """Rows of numbers with a misspelt one, below the true headings, are not headings."""
    texts = [cell for cell in row if is_text(cell)]
    if not texts or not any(map(is_number, row)) or _is_unit_row(row):
        return
    if not is_number(row[0]) and not re.search(r"\d", texts[0]):
        return
    for line in filter(is_filled, reversed(above[:at])):
        earlier = _heading_cells(line, shape)
        if len(earlier) >= max(len(row) - 1, 2) and not any(map(is_number, earlier)):
            raise not_a_number(source, at + 1, texts[0])


def _is_unit_row(row: Sequence[str]) -> bool:
    named = [cell for cell in row if cell.strip("-#1")]
    if not named or any(_DIDV.fullmatch(cell) for cell in named):
        return False
    others = {cell for cell in named if not _UNIT_CELL.fullmatch(cell)}
    # A signal's unit can be anything: G0, 2e^2/h, atoms/µm. Its axis has a known one.
    return not others or (len(others) == 1 and _UNIT.fullmatch(named[0]) is not None)


def _with_units(names: Sequence[str], units: Sequence[str]) -> list[str]:
    padded = [*units, *[""] * len(names)]
    return [
        f"{name} ({unit.strip('()[]')})" if unit.strip("-#1") and not is_number(unit) else name
        for name, unit in zip(names, padded, strict=False)
    ]


def _without_origin_roles(names: Sequence[str]) -> Sequence[str]:
    """Origin's A(X), B(Y), C(yEr±) become x, y1 and error. A name of the user's own stays."""
    parts = list(map(_ORIGIN_ROLE.fullmatch, names))
    roles = [part[2].lower() if part else "" for part in parts]
    if 2 * roles.count("") > len(names) or not {"x", "y"} <= set(roles):
        return names
    plain = []
    for at, (part, role) in enumerate(zip(parts, roles, strict=True)):
        if not part:
            plain.append(names[at])
        elif role.endswith("er"):
            plain.append("error")
        elif re.fullmatch(r"[A-Z]{1,2}\d?", part[1]):
            plain.append(
                f"y{roles[: at + 1].count('y')}" if role == "y" and "z" not in roles else role
            )
        else:
            plain.append(part[1])
    return plain


def _without_program_marks(names: Sequence[str]) -> list[str]:
    """Igor's WAVES and pandas' 'Unnamed: 0' name nothing, and pandas' 'didv.1' is a second didv."""
    known = {name for name in names if is_text(name)}
    names = [re.sub(r"^(?:WAVES(?:/\S+)?|Unnamed: \d+(?:\.\d+)?)$", "", name) for name in names]
    parts = [(name, *name.rpartition(".")) for name in names]
    return [base if copy.isdigit() and base in known else name for name, base, _, copy in parts]


def _groups(headings: Sequence[str], rows: Sequence[list[str]]) -> list[str]:
    """The cells of the first row that tells columns with the same heading apart."""
    counts = Counter(headings)
    for row in rows:
        padded = [*row, *[""] * len(headings)][: len(headings)]
        merged = accumulate(padded, _cell_or_left)
        pairs = [
            (heading, group if heading and counts[heading] > 1 else "")
            for heading, group in zip(headings, merged, strict=True)
        ]
        if len(set(pairs)) == len(pairs) - max(counts[""] - 1, 0) > len(counts):
            return [group for _, group in pairs]
    return []


def _cell_or_left(left: str, cell: str) -> str:
    """A spreadsheet saves a merged cell in its first column only."""
    return cell or left
