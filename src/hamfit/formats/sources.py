"""The recordings in a file of any known kind, or in a folder of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.formats.channel_names import untagged
from hamfit.formats.instruments import createc, matrix, nanonis, nanonis_grid, rhk
from hamfit.formats.numbering import (
    find_numbering,
    has_two_counters,
    off_chain,
    pattern,
    refuse_several_series,
)
from hamfit.formats.recordings import NotABiasSweep, Recording, Request, not_a_bias_sweep
from hamfit.formats.spectra_arrays import npz_recordings
from hamfit.formats.spectra_tables import table_recordings
from hamfit.formats.sweeps import Log, check_size, listed
from hamfit.formats.table import parse_table
from hamfit.formats.text import decode_lines, natural_key, opened, read_bytes

MAX_FILES = 2000
MAX_FOLDER_BYTES = 512 * 2**20
_SUFFIXES = {".dat", ".3ds", ".vert", ".sm4", ".csv", ".tsv", ".txt", ".asc", ".xy", ".npz", ""}


def file_recordings(
    path: Path, request: Request, log: Log, *, one_site: bool = False
) -> list[Recording]:
    """A file's kind is told by its content first, since files get renamed."""
    with opened(path) as stream:
        start = stream.read(64).removeprefix(b"\xef\xbb\xbf")
    suffix = path.suffix.lower()
    if start and (start.startswith(b"Grid dim") or suffix == ".3ds"):
        return nanonis_grid.read_3ds(path, request, log)
    if suffix == ".npz":
        return npz_recordings(path, request.channel, log)
    if start.startswith((b"[Paramco", b"[Parameter", b":NANONIS_VERSION:")) and suffix != ".vert":
        raise not_a_bias_sweep(path.name, "an image")
    content = read_bytes(path)
    if start[2:].startswith(rhk.SIGNATURE) or suffix == ".sm4":
        return rhk.read_sm4(content, path.name, log)
    if start.startswith(b"[ParVERT") or suffix == ".vert":
        return [createc.read_vert(content, path.name, log)]
    lines = decode_lines(content, path.name)
    for index, line in enumerate(lines[:20_000]):
        if line.startswith(nanonis.DATA_MARK):
            return [nanonis.read_dat(lines, index, path.name, log)]
        if index < 200 and line.startswith("#") and matrix.CHANNEL_KEY in line:
            return [matrix.read_matrix(lines, path.name, log)]
    return table_recordings(parse_table(lines, path.name), log, one_site=one_site)


def list_folder(folder: Path) -> list[Path]:
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    except OSError as error:
        raise HamfitError(f"Cannot read {folder}: {error.strerror}.") from error
    files = [
        path for path in entries if path.suffix.lower() in _SUFFIXES or path.suffix[1:].isdigit()
    ]
    return [path for path in files if path.is_file()]


def folder_recordings(
    files: Sequence[Path], request: Request, source: str, log: Log
) -> list[Recording]:
    """The recordings of one measurement, in the natural order of the files' names."""
    files = sorted(dict.fromkeys(files), key=lambda path: (natural_key(path.name), path))
    if request.reference:
        files = [path for path in files if path.resolve() != request.reference.resolve()]
    if not files:
        raise HamfitError(
            f"{source} holds no spectra: no .csv, .tsv, .txt, .dat, .3ds, .VERT, .sm4 or .npz file."
        )
    if len(files) == 1:
        return file_recordings(files[0], request, log)
    check_size(len(files), MAX_FILES, "files", source)
    loaded = [path for path in files if path.is_file() and path.suffix.lower() != ".3ds"]
    size = sum(path.stat().st_size for path in loaded)
    check_size(size // 2**20, MAX_FOLDER_BYTES // 2**20, "MB", source)
    off = [path for path, flag in zip(files, off_chain(_stems(files)), strict=True) if flag]
    if 0 < len(off) < len(files):
        log.warnings.append(
            f"Not taken for a site: {listed([path.name for path in off])}. To divide by a "
            "spectrum of the bare surface, give it as --reference."
        )
        files = [path for path in files if path not in off]
    read = _read_each(files, request, log)
    if len(read) == 1:
        return file_recordings(next(iter(read)), request, log)
    return _numbered(_one_measurement(read, source, log), source, log)


def _stems(files: Sequence[Path]) -> list[str]:
    return [path.name if path.suffix[1:].isdigit() else path.stem for path in files]


def _read_each(files: Sequence[Path], request: Request, log: Log) -> dict[Path, list[Recording]]:
    """A stray file is left out, but one that is named like the sites must be readable."""
    read, failed = {}, {}
    for path in files:
        own = Log()
        try:
            read[path] = file_recordings(path, Request(channel=request.channel), own, one_site=True)
        except HamfitError as error:
            failed[path] = error
        else:
            log.notes += own.notes
            log.warnings += own.warnings
    family = {pattern(path.name) for path in read}
    for path, problem in failed.items():
        alike = pattern(path.name) in family and not isinstance(problem, NotABiasSweep)
        if alike or not read or not path.exists():
            raise problem
        log.warnings.append(f"Left out {path.name}: {str(problem).split('. ')[0].rstrip('.')}.")
    return read


def _one_measurement(
    read: dict[Path, list[Recording]], source: str, log: Log
) -> dict[Path, list[Recording]]:
    """Leave out exports and summaries that lie beside the sites' own files."""
    raw = {path: found for path, found in read.items() if found[0].instrument}
    kept = raw if 2 * len(raw) >= len(read) else read
    single = {path: found for path, found in kept.items() if len(found) == 1}
    if len(single) > 1 and 2 * len(single) > len(kept):
        kept = single
    elif not all(each.position and not each.placed for found in kept.values() for each in found):
        whole = [path.name for path in kept if path not in single]
        raise HamfitError(
            f"{source} holds files with several sites each ({listed(whole, most=3)}). "
            "Give each as its own PATH."
        )
    # The same sites saved twice, as .csv and .txt say, are not repeats.
    if len(set(_stems(list(kept)))) < len(kept) and len({path.parent for path in kept}) == 1:
        suffix = Counter(path.suffix for path in kept).most_common(1)[0][0]
        kept = {path: found for path, found in kept.items() if path.suffix == suffix}
    if strays := [path.name for path in read if path not in kept]:
        log.warnings.append(f"Not taken for a site: {listed(strays)}.")
    return kept


def _numbered(read: dict[Path, list[Recording]], source: str, log: Log) -> list[Recording]:
    recordings = [each for found in read.values() for each in found]
    if len(recordings) > len(read):
        return recordings
    recordings = [replace(each, label=path.name) for path, (each,) in read.items()]
    own_numbers = {each.number for each in recordings}
    if None not in own_numbers and len(own_numbers) > 1:
        return recordings
    recordings = _join_channels([replace(each, number=None) for each in recordings])
    names = _stems([Path(each.label) for each in recordings])
    places = {each.position for each in recordings}
    placed = None not in places and len(places) > 1
    refuse_several_series(names, source)
    numbering = find_numbering([untagged(name) for name in names]) or find_numbering(names)
    if numbering is None or (placed and None in numbering.numbers):
        if has_two_counters(names) and not placed:
            raise HamfitError(
                f"The names in {source} hold two counters ({listed(names, most=3)}), and either "
                "could be the site. Name the files like site_3_run_2."
            )
        if not placed:
            log.warnings.append("The files have no site numbers, and were taken in name order.")
        return recordings
    pairs = list(zip(recordings, numbering.numbers, strict=True))
    if strays := [each.label for each, number in pairs if number is None]:
        if Counter(map(pattern, strays)).most_common(1)[0][1] > max(1, len(pairs) / 4):
            raise HamfitError(
                f"{source} holds two series of files, one with {strays[0]}. "
                "Give each its own folder, or name all files like site_3."
            )
        log.warnings.append(f"Not named like the other sites, and left out: {listed(strays)}.")
    counted = not numbering.explicit
    return [replace(each, number=n, counted=counted) for each, n in pairs if n is not None]


def _join_channels(recordings: list[Recording]) -> list[Recording]:
    """MATRIX exports each channel of a sweep as its own file."""
    joined: list[Recording] = []
    at_place: dict[tuple[object, ...], list[int]] = {}
    for each in recordings:
        if each.instrument and len(each.channels) == 1 and each.position:
            earlier = at_place.setdefault((each.position, each.bias.tobytes()), [])
            lacking = [at for at in earlier if joined[at].channels.keys().isdisjoint(each.channels)]
            if lacking:
                first = joined[lacking[0]]
                joined[lacking[0]] = replace(first, channels={**first.channels, **each.channels})
                continue
            earlier.append(len(joined))
        joined.append(each)
    return joined
