"""A workbook's sheets as lines of text, so that one set of rules reads every table."""

import re
import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from hamfit.formats.messages import check_size
from hamfit.formats.text import decode_lines, read_bytes, reading

MAX_CELLS = 2**24
_MOST_UNPACKED_MB = 1024
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def sheet_lines(path: Path) -> tuple[dict[str, list[str]], list[str]]:
    """The visible sheets of data by name, and the names of those with only a few numbers."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with reading(path, "spreadsheet"):
        if zipfile.is_zipfile(path):
            _check_extent(path)
        book = CalamineWorkbook.from_filelike(BytesIO(read_bytes(path)))
        texts = {
            sheet.name: "\n".join(map(_line, book.get_sheet_by_name(sheet.name).to_python(False)))
            for sheet in book.sheets_metadata
            if (sheet.visible, sheet.typ) == (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        }
    sizes = {name: len(re.findall(r"\d(?:\t|$)", text, re.M)) for name, text in texts.items()}
    # Notes and settings have far fewer numbers than the data.
    least = min(max(sizes.values(), default=0) / 4, 40)
    sheets = {
        name: decode_lines(f"{text}\n".encode("utf-8-sig"), path.name)
        for name, text in texts.items()
        if sizes[name] > least
    }
    return sheets, [name for name in texts if sizes[name] and name not in sheets]


def _line(row: Sequence[object]) -> str:
    cells = (repr(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row)
    return "\t".join(" ".join(cell.split()) for cell in cells)


def _check_extent(path: Path) -> None:
    """A sheet is loaded as a full rectangle, which one stray cell can make too large for memory."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked // 2**20, _MOST_UNPACKED_MB, "MB when unpacked", path.name)
        for name in archive.namelist():
            with archive.open(name) as member:
                if last := _LAST_CELL.search(member.read(4096)):
                    columns = sum(26**at * (letter - 64) for at, letter in enumerate(last[1][::-1]))
                    check_size(columns * int(last[2]), MAX_CELLS, "cells in a sheet", path.name)
