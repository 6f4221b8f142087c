"""Result folders: what they hold, and what may replace them."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.core.files import Inputs, atomic_path, locked, writing
from hamfit.core.results import Result, Table
from hamfit.formats.results import as_csv, as_json, parse_result
from hamfit.runtime import folders
from hamfit.runtime.folders import RECORD, Files

REPORT = "report.html"
SUMMARY = "hamfit-summary.csv"
# Another run holds a folder's lock only while it writes.
_LOCK_SECONDS = 60

CLASSES = {
    "failure": "hamfit.core.results:Result",
    "inspection": "hamfit.core.inspection:Inspection",
    "spin_fit": "hamfit.spins.result:SpinFit",
    "model_comparison": "hamfit.spins.comparison:ModelComparison",
    "joint_fit": "hamfit.spins.joint:JointFit",
    "plan": "hamfit.spins.planning.result:Plan",
    "potential_fit": "hamfit.particles.result:PotentialFit",
    "qpnn": "hamfit.papers.qpnn.result:PaperRun",
    "paper_studies": "hamfit.papers.windows.result:PaperStudies",
}
"""The class of each kind of result, imported only when one is read."""


def load(path: Path) -> Result:
    file = path / RECORD if path.is_dir() else path
    try:
        _recover(file.parent)
        return parse_result(file.read_bytes(), CLASSES)
    except OSError as error:
        raise HamfitError(f"Cannot read {file}: {error.strerror}.") from None
    except HamfitError as error:
        raise HamfitError(f"{file}: {error}") from None


def render(result: Result) -> Files:
    """The files of a result folder."""
    return drawn(result) | written_out(result)


def drawn(result: Result) -> Files:
    """The report and its figures."""
    from hamfit.report.frame import report_files

    return report_files(result)


def written_out(result: Result) -> Files:
    """The tables and the record."""
    tables = {f"{stem}.csv": as_csv(table) for stem, table in result.tables().items()}
    return tables | {RECORD: as_json(result).encode()}


@dataclass(frozen=True)
class Destination:
    """The folder for one result."""

    folder: Path
    force: bool = False
    inputs: Inputs = field(default_factory=Inputs)
    fingerprint: str = ""
    """Equal for runs that give the same result, or empty if that cannot be known."""

    def check(self) -> bool:
        """Refuse now what `write` would refuse after the work. True if the result is here."""
        with writing(self.folder):
            _recover(self.folder)
            return self._to_replace() is None

    def write(self, files: Files) -> None:
        """Write what `render` made. result.json gains the list of the other files."""
        with writing(self.folder):
            _recover(self.folder)
            replaced = self._to_replace()
            if replaced is None:
                return
            if folders.swap_in(self._named(files, replaced), self.folder, replaced):
                return
            with _lock(self.folder):
                if (replaced := self._to_replace()) is not None:
                    folders.move_in(self._named(files, replaced), self.folder)

    def _to_replace(self) -> set[str] | None:
        """The files of the earlier result, or None if that is this very result, and whole."""
        folder = self.folder
        nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise HamfitError(f"{nearest} is a file, not a folder. Name another folder with `out`.")
        listed = folders.listed_in(folder / RECORD)
        present = {x.name for x in folder.glob("*") if x.name in listed and x.is_file()}
        is_same = bool(listed) and self._is_stamped()
        if is_same and present == listed and not self.force:
            return None
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise HamfitError(f"Cannot write in {nearest}. Name another folder with `out`.")
        main = [name for name in (RECORD, REPORT) if (folder / name).exists()]
        for name in sorted({*main, *present}):
            self.inputs.protect(folder / name)
            if (folder / name).is_dir():
                raise HamfitError(f"{folder / name} is a folder. Name another place with `out`.")
        if main and not (self.force or is_same):
            raise HamfitError(
                f"{folder} already holds a result ({main[0]}) of other data, settings or version. "
                "Pass `force` to replace it, or name another folder with `out`."
            )
        return {*main, *present}

    @property
    def _stamp(self) -> bytes:
        """The report's last line. There it leaves result.json as the command prints it."""
        return f"\n<!-- fingerprint {self.fingerprint} -->\n".encode() if self.fingerprint else b""

    def _is_stamped(self) -> bool:
        with suppress(OSError):
            return bool(self._stamp) and (self.folder / REPORT).read_bytes().endswith(self._stamp)
        return False

    def _named(self, files: Files, replaced: set[str]) -> Files:
        """A name is numbered if one of the user's files has it: their data may be spectra.csv."""
        named = {}
        for name in files.keys() - {RECORD}:
            paths = _numbered(self.folder / name)
            free = next(x for x in paths if x.name in replaced or not os.path.lexists(x))
            named[free.name] = files[name] + (self._stamp if name == REPORT else b"")
        # Joined as text, since a volume's numbers are slow to write out again.
        ending = f', "files": {json.dumps(sorted(named))}}}\n'
        return named | {RECORD: files[RECORD][:-1] + ending.encode()}

    def write_summary(self, table: Table) -> None:
        """The table of a batch. It replaces an earlier one if it has a row for each of its own."""
        content = as_csv(table)

        def may_replace(path: Path) -> bool:
            with suppress(OSError, csv.Error):
                return self.force or _sources(path.read_bytes()) <= _sources(content)
            return False

        with writing(self.folder), _lock(self.folder):
            paths = (x for x in _numbered(self.folder / SUMMARY) if x not in self.inputs)
            with atomic_path(next(x for x in paths if not x.exists() or may_replace(x))) as scratch:
                scratch.write_bytes(content)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    with locked(folder / folders.LOCK, folder, _LOCK_SECONDS):
        folders.finish_moving(folder)
        yield


def _recover(folder: Path) -> None:
    """Finish the writing that a kill broke off, or wait for the run that is at it."""
    if (folder / folders.READY).is_dir():
        with _lock(folder):
            pass


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{n}") for n in count(2))


def _sources(summary: bytes) -> set[str]:
    return {row[0] for row in csv.reader(summary.decode(errors="replace").splitlines()) if row}
