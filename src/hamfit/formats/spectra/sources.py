"""The recordings in a file of any known kind."""

from dataclasses import replace
from pathlib import Path

from hamfit.formats.arrays.containers import ARRAY_KINDS
from hamfit.formats.instruments import createc, matrix, nanonis, nanonis_grid, rhk
from hamfit.formats.kinds import file_kind, first_bytes
from hamfit.formats.messages import Log
from hamfit.formats.spectra.arrays import array_table
from hamfit.formats.spectra.fields import by_field, field_in_name
from hamfit.formats.spectra.layouts import table_recordings
from hamfit.formats.spectra.numbering import find_numbering, refuse_several_series
from hamfit.formats.spectra.recordings import Recording, Request, not_a_bias_sweep
from hamfit.formats.spectra.roles import holds_a_density
from hamfit.formats.spectra.site_keys import named_sites
from hamfit.formats.tables.parsing import parse_table, read_tables, several_sheets
from hamfit.formats.text import read_bytes, read_lines, reading


def file_recordings(
    path: Path, request: Request, log: Log, *, one_site: bool = False
) -> list[Recording]:
    """`one_site` says that the file is one of a folder, so its columns are channels."""
    kind = file_kind(path)
    if kind in ("TIFF", "FITS", "cube"):
        raise holds_a_density(path.name, f"is a {kind} file")
    if kind in ARRAY_KINDS:
        return table_recordings(array_table(path, request.channel), log, one_site=one_site)
    if kind == "spreadsheet":
        return _sheet_recordings(path, log, one_site)
    if kind == "text":
        return _text_recordings(path, log, one_site)
    with reading(path, kind) as stream:
        if kind == "Nanonis grid":
            return nanonis_grid.read_3ds(stream, path.name, request, log)
        if kind == "RHK":
            return rhk.read_sm4(read_bytes(path), path.name, log)
        return [createc.read_vert(read_bytes(path), path.name, log)]


def _text_recordings(path: Path, log: Log, one_site: bool) -> list[Recording]:
    if first_bytes(path).startswith((b"[Paramco", b"[Parameter", b":NANONIS_VERSION:")):
        raise not_a_bias_sweep(path.name, "an image")
    lines = read_lines(path)
    for index, line in enumerate(lines[:20_000]):
        if nanonis.DATA_MARK.match(line):
            return [nanonis.read_dat(lines, index, path.name, log)]
    if any(line.startswith("#") and matrix.CHANNEL_KEY in line for line in lines[:200]):
        return [matrix.read_matrix(lines, path.name, log)]
    return table_recordings(parse_table(lines, path.name), log, one_site=one_site)


def _sheet_recordings(path: Path, log: Log, one_site: bool) -> list[Recording]:
    """A workbook has one table of the chain, or a sheet for each site or each field."""
    tables = read_tables(path)
    if len(series := by_field({name: field_in_name(name) for name in tables})) == len(tables) > 1:
        return [
            replace(each, field=field)
            for field, (name,) in series.items()
            for each in table_recordings(replace(tables[name], remarks=()), log)
        ]
    sheets = {name: table_recordings(t, log, one_site=one_site) for name, t in tables.items()}
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    if max(map(len, sheets.values())) > 1 or not find_numbering(list(sheets)):
        raise several_sheets(path.name, list(sheets))
    refuse_several_series(list(sheets), path.name, least=1)
    log.notes.append("Took each sheet as a site.")
    return named_sites([replace(one, label=name) for name, (one,) in sheets.items()], log)
