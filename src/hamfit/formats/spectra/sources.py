"""The recordings in a file of any known kind."""

from pathlib import Path

from hamfit.formats.instruments import createc, matrix, nanonis, nanonis_grid, rhk
from hamfit.formats.messages import Log
from hamfit.formats.spectra.arrays import npz_recordings
from hamfit.formats.spectra.layouts import table_recordings
from hamfit.formats.spectra.recordings import Recording, Request, not_a_bias_sweep
from hamfit.formats.tables.parsing import parse_table
from hamfit.formats.text import decode_lines, opened, read_bytes, reading


def file_recordings(
    path: Path, request: Request, log: Log, *, one_site: bool = False
) -> list[Recording]:
    """A file's kind is told by its content first, since files get renamed."""
    with opened(path) as stream:
        start = stream.read(64).removeprefix(b"\xef\xbb\xbf")
    suffix = path.suffix.lower()
    if start and (start.startswith(b"Grid dim") or suffix == ".3ds"):
        with reading(path, "Nanonis grid") as stream:
            return nanonis_grid.read_3ds(stream, path.name, request, log)
    if suffix == ".npz":
        return npz_recordings(path, request.channel, log)
    if start.startswith((b"[Paramco", b"[Parameter", b":NANONIS_VERSION:")) and suffix != ".vert":
        raise not_a_bias_sweep(path.name, "an image")
    content = read_bytes(path)
    if start[2:].startswith(rhk.SIGNATURE) or suffix == ".sm4":
        with reading(path, "RHK"):
            return rhk.read_sm4(content, path.name, log)
    if start.startswith(b"[ParVERT") or suffix == ".vert":
        with reading(path, "Createc"):
            return [createc.read_vert(content, path.name, log)]
    lines = decode_lines(content, path.name)
    for index, line in enumerate(lines[:20_000]):
        if line.startswith(nanonis.DATA_MARK):
            return [nanonis.read_dat(lines, index, path.name, log)]
    if any(line.startswith("#") and matrix.CHANNEL_KEY in line for line in lines[:200]):
        return [matrix.read_matrix(lines, path.name, log)]
    return table_recordings(parse_table(lines, path.name), log, one_site=one_site)
