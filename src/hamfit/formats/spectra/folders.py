"""The recordings in a folder with a file per site."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.formats.kinds import suffixes
from hamfit.formats.messages import Log, check_size, listed, quoted
from hamfit.formats.spectra.channel_names import Kind, kind_of, untagged
from hamfit.formats.spectra.fields import Field, by_field, field_in_name, spelt
from hamfit.formats.spectra.mixing import refuse_unlike_repeats
from hamfit.formats.spectra.numbering import (
    find_distances,
    find_numbering,
    has_two_counters,
    natural_key,
    off_chain,
    pattern,
    refuse_several_series,
)
from hamfit.formats.spectra.recordings import NotABiasSweep, Recording, Request, along_a_line
from hamfit.formats.spectra.sources import file_recordings
from hamfit.formats.tables.headings import name_and_unit

MAX_FILES = 2000
MAX_FOLDER_BYTES = 512 * 2**20
_EXPORTS = suffixes("spreadsheet", "MATLAB", "HDF5", "Igor") | {".npy"}
_SUFFIXES = _EXPORTS | suffixes("text", "Nanonis grid", "Createc", "RHK", "NumPy") | {""}


def list_folder(folder: Path) -> list[Path]:
    """The files that may hold spectra. If there are none, all, so that they can be named."""
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    except OSError as error:
        raise HamfitError(f"Cannot read {folder}: {error.strerror}.") from error
    entries = [path for path in entries if path.is_file()]
    files = [p for p in entries if p.suffix.lower() in _SUFFIXES or p.suffix[1:].isdigit()]
    # A workbook or MATLAB file with the name of another file is a copy of it.
    originals = {path.stem for path in files if path.suffix.lower() not in _EXPORTS}
    files = [p for p in files if p.suffix.lower() not in _EXPORTS or p.stem not in originals]
    return files or sorted(entries, key=lambda path: not path.name.endswith("_mtrx"))[:1]


def folder_recordings(
    files: Sequence[Path], request: Request, source: str, log: Log
) -> list[tuple[list[Recording], Log]]:
    """The recordings at each magnetic field, in the natural order of the files' names."""
    files = sorted(dict.fromkeys(files), key=lambda path: (natural_key(path.name), path))
    if request.reference:
        files = [path for path in files if path.resolve() != request.reference.resolve()]
    if not files:
        raise HamfitError(f"{source} holds no spectra: it has no files, subfolders aside.")
    if len(files) == 1:
        return [(file_recordings(files[0], request, log), log)]
    check_size(len(files), MAX_FILES, "files", source)
    loaded = [path for path in files if path.is_file() and path.suffix.lower() != ".3ds"]
    size = sum(path.stat().st_size for path in loaded)
    check_size(size // 2**20, MAX_FOLDER_BYTES // 2**20, "MB", source)
    off = [path for path, flag in zip(files, off_chain(_stems(files)), strict=True) if flag]
    if 0 < len(off) < len(files):
        log.warnings.append(
            f"Not taken for a site: {listed([path.name for path in off])}. To divide by a "
            "spectrum of the bare surface, give it as `reference`."
        )
        files = [path for path in files if path not in off]
    read = _read_each(files, request, log)
    measurements = []
    for field, paths in _at_each_field(read, log):
        own = deepcopy(log)
        if len(paths) == 1:
            recordings = file_recordings(paths[0], request, own)
        else:
            kept = _one_measurement({path: read[path] for path in paths}, source, own)
            recordings = _numbered(kept, source, own)
            refuse_unlike_repeats(recordings, source)
            recordings = recordings if request.channel else _with_one_heading(recordings, own)
        if field is not None:
            recordings = [replace(each, field=field) for each in recordings]
        measurements.append((recordings, own))
    return measurements


def _at_each_field(
    read: dict[Path, list[Recording]], log: Log
) -> list[tuple[Field | None, list[Path]]]:
    """By the headers. Where these are silent, by names that differ in a field, as 0T and 5T do."""
    fields = {path: found[0].field for path, found in read.items()}
    if all(field is None for field in fields.values()):
        named = {path: field_in_name(f"{path.parent.name}/{path.stem}") for path in read}
        fields = named if len(by_field(named)) > 1 else fields
    groups = by_field(fields)
    silent = [path.name for path, field in fields.items() if field is None]
    if not any(groups):
        return [(next(iter(groups), None), list(read))]
    # A header may lack the field because the magnet was not in use, so nothing can be assumed.
    if len(silent) >= min(map(len, groups.values())):
        raise HamfitError(
            f"Some files were taken at {listed(list(map(spelt, groups)))}, and others state no "
            f"field ({listed(silent, most=3)}). Give each measurement its own folder."
        )
    if silent:
        log.warnings.append(f"Left out {listed(silent)}: the other files state a magnetic field.")
    return list(groups.items())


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
    stems = {pattern(path.stem) for path in read}
    for path, problem in failed.items():
        alike = pattern(path.name) in family and not isinstance(problem, NotABiasSweep)
        alike |= path.suffix.lower() in _EXPORTS and pattern(path.stem) in stems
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
            f"These files each hold a whole chain: {listed(whole, most=3)}. Fit them one at a "
            "time or, if they are of the same chain, as a joint fit."
        )
    # The same sites saved twice, as .csv and .txt say, are not repeats.
    if len(set(_stems(list(kept)))) < len(kept) and len({path.parent for path in kept}) == 1:
        usual = Counter(path.suffix for path in kept)
        ranked = sorted(kept, key=lambda path: (usual[path.suffix], path.suffix))
        chosen = set(dict(zip(_stems(ranked), ranked, strict=True)).values())
        kept = {path: found for path, found in kept.items() if path in chosen}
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
    if not placed and (distances := find_distances([untagged(name) for name in names])):
        return along_a_line(recordings, distances)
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


def _with_one_heading(recordings: list[Recording], log: Log) -> list[Recording]:
    """Tables with one signal each hold the same one, whether it is didv_1, dI/dV or unnamed."""
    if any(each.instrument or len(each.channels) != 1 for each in recordings):
        return recordings
    headings = Counter(heading for each in recordings for heading in each.channels)
    sites = {each.number or each.label for each in recordings}
    alike = set(map(kind_of, headings)) <= {Kind.DIDV, Kind.LOCK_IN, Kind.UNKNOWN}
    if len(headings) == 1 or len(sites) < len(recordings) or not alike:
        return recordings
    common = min(headings, key=lambda heading: (kind_of(heading), -headings[heading]))
    units = {name_and_unit(heading)[1] for heading in headings} - {""}
    remark = (
        f"The files' signals were taken as one: {listed([quoted(h) for h in headings], most=4)}."
    )
    if len(units) > 1:
        log.warnings.append(f"{remark} Their units differ, and were not converted.")
    else:
        log.notes.append(remark)
    return [
        replace(each, channels={common: rows})
        for each in recordings
        for rows in each.channels.values()
    ]
