"""The one folder that the server reads and writes: uploads/ID/NAME/ and results/ID/."""

import io
import re
import secrets
import shutil
import zipfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path
from hamfit.runtime import storage

MAX_UPLOAD_BYTES = 2 * 10**9
MAX_UPLOAD_FILES = 2000

IDENTIFIER = re.compile(r"\d{8}-\d{6}-[0-9a-f]{9}")
# Separators and control codes, what Windows forbids or takes for a drive, and hidden names.
UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]|^\.')


class Missing(HamfitError):
    """No such upload or result."""


class TooLarge(HamfitError):
    """An upload is past the cap."""


def new_identifier() -> str:
    """Sorts by time, to the millisecond."""
    return f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(3)


def safe_name(name: str) -> str:
    if not 0 < len(name.encode(errors="replace")) <= 200:
        raise HamfitError("A file's name must be 1 to 200 bytes long. Rename the file.")
    return UNSAFE_IN_NAMES.sub("_", name)


@dataclass
class Workspace:
    root: Path
    max_upload_bytes: int = MAX_UPLOAD_BYTES
    _entries: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.root = self.root.expanduser().resolve()
        for part in "uploads", "results":
            (self.root / part).mkdir(parents=True, exist_ok=True)

    def new_upload(self, name: str) -> str:
        identifier = new_identifier()
        (self.root / "uploads" / identifier / safe_name(name)).mkdir(parents=True)
        return identifier

    def copy_in(self, file: Path) -> str:
        """A new upload that holds one of the package's examples."""
        identifier = self.new_upload("files")
        shutil.copyfile(file, self._upload_folder(identifier) / file.name)
        return identifier

    async def receive(
        self, upload: str, name: str, size: int, chunks: AsyncIterator[bytes]
    ) -> None:
        """Add a file. `size` is what the sender announced, and is not relied on."""
        files = self.files(upload)
        if len(files) >= MAX_UPLOAD_FILES:
            raise TooLarge(f"One measurement may have at most {MAX_UPLOAD_FILES} files.")
        target = self._upload_folder(upload) / safe_name(name)
        if target.exists():
            raise HamfitError(f"Two files are named {target.name}. Rename one of them.")
        room = self.max_upload_bytes - sum(file.stat().st_size for file in files)
        refusal = TooLarge(
            f"{name} takes this upload past {self.max_upload_bytes / 1e6:g} MB. "
            "Use the hamfit command on it, which reads files where they lie."
        )
        if size > room:
            raise refusal
        with atomic_path(target) as scratch, scratch.open("wb") as file:
            async for chunk in chunks:
                if file.tell() + len(chunk) > room:
                    raise refusal
                file.write(chunk)

    def files(self, upload: str) -> list[Path]:
        return sorted(self._upload_folder(upload).iterdir())

    def file(self, upload: str, name: str) -> Path:
        for file in self.files(upload):
            if file.name == name:
                return file
        raise Missing(f"No file named {name} was uploaded.")

    def measurement(self, upload: str, without: list[Path]) -> Path:
        """The PATH that a command would be given: the one file, or the folder of several."""
        files = [file for file in self.files(upload) if file not in without]
        if not files:
            raise HamfitError("There is no file to read. Drop a file or a folder on the page.")
        return files[0] if len(files) == 1 else files[0].parent

    def plain(self, text: str) -> str:
        """A message with the workspace's part of each path left out."""
        uploads = re.escape(str(self.root / "uploads"))
        return re.sub(rf"{uploads}[/\\]{IDENTIFIER.pattern}[/\\](files[/\\])?", "", text)

    def result_folder(self, identifier: str) -> Path:
        return self._inside("results", identifier)

    def result_file(self, identifier: str, name: str) -> Path:
        for file in self._result_files(identifier):
            if file.name == name:
                return file
        raise Missing(f"This result has no file named {name}.")

    def archive(self, identifier: str) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in self._result_files(identifier):
                archive.write(file, file.name)
        return content.getvalue()

    def entries(self) -> list[dict[str, Any]]:
        """What the page lists of each stored result. A damaged one is listed as an error."""
        names = [p.name for p in (self.root / "results").iterdir() if IDENTIFIER.fullmatch(p.name)]
        for name in names:
            if name not in self._entries:
                try:
                    result = storage.load(self.result_folder(name))
                except HamfitError as error:
                    entry = {"source": name, "status": "error", "message": str(error)}
                else:
                    entry = {k: getattr(result, k) for k in ("source", "status", "message")}
                    entry["command"] = result.settings.get("command", "")
                self._entries[name] = {"id": name, **entry}
        return [self._entries[name] for name in names]

    def _result_files(self, identifier: str) -> list[Path]:
        folder = self.result_folder(identifier)
        if not folder.is_dir():
            raise Missing("This result is no longer in the workspace.")
        return sorted(f for f in folder.iterdir() if f.is_file() and not f.is_symlink())

    def _upload_folder(self, identifier: str) -> Path:
        for folder in self._inside("uploads", identifier).glob("*/"):
            return folder
        raise Missing("These files are no longer in the workspace. Drop them on the page again.")

    def _inside(self, part: str, identifier: str) -> Path:
        path = self.root / part / identifier
        if not IDENTIFIER.fullmatch(identifier) or path.is_symlink():
            raise Missing(f"There is nothing by that name in {part}.")
        return path
