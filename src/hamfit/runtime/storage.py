"""Result folders: `save` writes one and `load` reads it back."""

import json
import os
import secrets
import shutil
from itertools import count
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path
from hamfit.core.interrupts import tidied_by
from hamfit.core.results import Result, Table
from hamfit.formats.results import as_csv, as_json, parse_result

REPORT = "report.html"
RECORD = "result.json"
SUMMARY = "hamfit-summary.csv"

CLASSES = {
    "failure": "hamfit.core.results:Result",
    "inspection": "hamfit.core.inspection:Inspection",
    "spin_fit": "hamfit.spins.result:SpinFit",
    "model_comparison": "hamfit.spins.comparison:ModelComparison",
    "joint_fit": "hamfit.spins.joint:JointFit",
    "potential_fit": "hamfit.particles.result:PotentialFit",
    "qpnn": "hamfit.papers.qpnn.result:PaperRun",
    "paper_studies": "hamfit.papers.windows.result:PaperStudies",
}
"""The class of each kind of result, imported only when one is read."""

Files = dict[str, bytes]
"""Contents by file name."""


def load(path: Path) -> Result:
    file = path / RECORD if path.is_dir() else path
    try:
        return parse_result(file.read_bytes(), CLASSES)
    except OSError as error:
        raise HamfitError(f"Cannot read {file}: {error.strerror}.") from None
    except HamfitError as error:
        raise HamfitError(f"{file}: {error}") from None


def render(result: Result) -> Files:
    """The files of a result folder."""
    return drawn(result) | tabulated(result) | {RECORD: as_json(result).encode()}


def drawn(result: Result) -> Files:
    """The report and its figures."""
    from hamfit.report.frame import report_files

    return report_files(result)


def tabulated(result: Result) -> Files:
    return {f"{stem}.csv": as_csv(table) for stem, table in result.tables().items()}


def check_folder(folder: Path, *, force: bool = False) -> None:
    """Refuse now what `save` would refuse after the work is done."""
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise HamfitError(f"{nearest} is a file, not a folder. Name another folder with --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise HamfitError(f"Cannot write in {nearest}. Name another folder with --out.")
    for name in (RECORD, REPORT):
        if (folder / name).is_dir():
            raise HamfitError(f"{folder / name} is a folder. Name another place with --out.")
        if (folder / name).exists() and not force:
            raise HamfitError(
                f"{folder} already holds a result ({name}). "
                "Pass --force to replace it, or name another folder with --out."
            )


def store(files: Files, folder: Path, *, force: bool = False) -> None:
    """Write what `render` made. result.json gains the list of the other files."""
    check_folder(folder, force=force)
    earlier, record = _earlier_files(folder), files[RECORD]
    files = {_free_name(folder, name, earlier): x for name, x in files.items() if name != RECORD}
    # Added to the text, since a volume's numbers take seconds to write out.
    files[RECORD] = record[:-1] + f', "files": {json.dumps(sorted(files))}}}\n'.encode()
    existed = folder.exists()
    staging = (folder if existed else folder.parent) / f".hamfit-{secrets.token_hex(4)}.part"
    try:
        with tidied_by(lambda: shutil.rmtree(staging, ignore_errors=True)):
            staging.mkdir(parents=True)
            for name, content in files.items():
                (staging / name).write_bytes(content)
            if existed:
                for name in files:
                    (staging / name).replace(folder / name)
                for name in earlier - set(files):
                    (folder / name).unlink()
            else:
                staging.rename(folder)
    except OSError as error:
        raise HamfitError(
            f"Cannot write {folder}: {error.strerror}. Name another folder with --out."
        ) from None


def store_summary(table: Table, folder: Path, *, force: bool = False) -> None:
    """Write the table that compares the results in `folder`."""
    name = _free_name(folder, SUMMARY, {SUMMARY} if force else set())
    with atomic_path(folder / name) as scratch:
        scratch.write_bytes(as_csv(table))


def _earlier_files(folder: Path) -> set[str]:
    """The files here that an earlier result lists as its own."""
    try:
        listed = set(json.loads((folder / RECORD).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return listed & {file.name for file in folder.iterdir() if file.is_file()}


def _free_name(folder: Path, name: str, earlier: set[str]) -> str:
    """`name`, numbered if one of the user's own files has it: their data may be spectra.csv."""
    stem, suffix = name.rsplit(".", 1)
    names = (name if n == 1 else f"{stem}-{n}.{suffix}" for n in count(1))
    return next(n for n in names if n == REPORT or n in earlier or not os.path.lexists(folder / n))
