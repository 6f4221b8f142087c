"""Which kind of file a path holds. Its first bytes count before its name: files get renamed."""

import re
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.formats.text import opened

# For each kind, how it starts and its suffixes.
_KINDS = {
    "Nanonis grid": (rb"Grid dim", ".3ds"),
    "Createc": (rb"\[ParVERT", ".vert"),
    "RHK": (rb"..S\0T\0i\0M\0a\0g\0e\0", ".sm4"),
    "spreadsheet": (rb"\xd0\xcf\x11\xe0", ".xlsx .xlsm .xlsb .xls .ods"),
    "NumPy": (rb"\x93NUMPY", ".npy .npz"),
    "MATLAB": (rb"MATLAB \d\.\d MAT-file", ".mat"),
    "HDF5": (rb"\x89HDF", ".h5 .hdf5 .hdf .nxs"),
    "Igor text": (rb"IGOR\s*[\r\n]", ""),
    "Igor": (b"", ".ibw"),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", ".tif .tiff"),
    "FITS": (rb"SIMPLE  =", ".fits .fit .fts"),
    "cube": (b"", ".cube .cub"),
    "text": (b"", ".csv .tsv .txt .dat .asc .xy .itx"),
}
_AS_TEXT = "Export the data from it as text."
_PICTURE = "Give the numbers behind it: spectra as a table, or a camera's image as TIFF or FITS."
# Formats that are known and not read, each with its remedy.
_FOREIGN = {
    "an Omicron MATRIX binary file": (rb"ONTMATRX", ".mtrx", "Export the spectra as text."),
    "an Omicron flat file": (rb"FLAT0100", "", "Export the spectra as text."),
    "an RHK SM2 or SM3 file": (b"", ".sm2 .sm3", "Save it as SM4, or export it as text."),
    "an Origin project": (rb"CPYU?A ", ".opj .opju .ogw .ogwu", _AS_TEXT),
    "an Igor experiment": (b"", ".pxp .uxp", "Save the waves as .ibw or .itx."),
    "a Gwyddion file": (rb"GWYP", ".gwy", _AS_TEXT),
    "a LabVIEW TDMS file": (rb"TDSm", ".tdms", _AS_TEXT),
    "a Numbers spreadsheet": (b"", ".numbers", "Export it as xlsx or CSV."),
    "a Parquet table": (rb"PAR1\x15", ".parquet", "Save it as CSV."),
    "a Python pickle, which could run code": (b"", ".pkl .pickle", "Save it with numpy.savez."),
    "a camera program's own file": (b"", ".sif .spe", "Export the frames as TIFF or FITS."),
    "a PNG picture": (rb"\x89PNG", ".png", _PICTURE),
    "a JPEG picture": (rb"\xff\xd8\xff", ".jpg .jpeg", _PICTURE),
    "a picture": (rb"GIF8[79]a|%PDF-", ".gif .bmp .webp .svg .pdf", _PICTURE),
    "a model or settings file": (b"", ".toml", "Give the measurement itself."),
    "a hamfit result": (rb'\{"format_version"', "", "Give its spectra.csv, or the measurement."),
    "a JSON file": (b"", ".json", "Save it as CSV, or with numpy.savez."),
    "an archive": (rb"\x1f\x8b|7z\xbc\xaf|Rar!", ".zip .tar", "Unpack it first."),
}


def suffixes(*kinds: str) -> frozenset[str]:
    return frozenset(suffix for kind in kinds for suffix in _KINDS[kind][1].split())


def first_bytes(path: Path) -> bytes:
    with opened(path) as stream:
        return stream.read(64).removeprefix(b"\xef\xbb\xbf")


def file_kind(path: Path) -> str:
    """A key of `_KINDS`. A format that is known and not read is refused by its name."""
    start, suffix = first_bytes(path), path.suffix.lower()
    known = _KINDS | _FOREIGN
    found = [kind for kind, (mark, *_) in known.items() if mark and re.match(mark, start, re.S)]
    found += [kind for kind, (_, names, *_) in known.items() if suffix in names.split()]
    kind = found[0] if found else "text"
    if kind in _FOREIGN:
        raise HamfitError(f"{path.name} is {kind}, not readable as data. {_FOREIGN[kind][2]}")
    # Some programs write tab-separated text under the name .xls.
    return "text" if suffix == ".xls" and not start.startswith((b"PK", b"\xd0\xcf")) else kind
