"""The one folder that the server reads and writes.

uploads/ID/NAME/ holds what was dropped, results/ID/ a result folder, runs/ID.json its form and
outcome, and models/ the files that the model's controls made. The page knows a folder only as
"uploads/ID" or "results/ID", and a file in it as that and its name.
"""

import hashlib
import io
import re
import secrets
import shutil
import zipfile
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hamfit.api.model_controls import controls_from
from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path

MAX_UPLOAD_BYTES = 2 * 10**9
MAX_UPLOAD_FILES = 2000

IDENTIFIER = re.compile(r"\d{8}-\d{6}-[0-9a-f]{9}")
UPLOAD = re.compile(f"uploads/{IDENTIFIER.pattern}")
# Separators and control codes, what Windows forbids or takes for a drive, and hidden names.
UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]|^\.')
_GONE = "These files are no longer in the workspace. Drop them on the page again."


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

    def __post_init__(self) -> None:
        self.root = self.root.expanduser().resolve()
        for part in "uploads", "results", "runs", "models":
            (self.root / part).mkdir(parents=True, exist_ok=True)
            # The token would be idle if other users could read the files where they lie.
            with suppress(PermissionError):
                (self.root / part).chmod(0o700)

    def token(self) -> str:
        """The secret in the page's address. It lasts, so that open tabs outlive a restart."""
        file = self.root / "runs" / "token"
        if not file.exists() or not re.fullmatch(rb"[0-9a-f]{32}", file.read_bytes()):
            with atomic_path(file) as scratch:
                scratch.write_text(secrets.token_hex(16))
        return file.read_text()

    def new_upload(self, name: str) -> str:
        identifier = new_identifier()
        (self.root / "uploads" / identifier / safe_name(name)).mkdir(parents=True)
        return f"uploads/{identifier}"

    def copy_in(self, file: Path) -> str:
        """A new upload that holds one of the package's examples."""
        upload = self.new_upload(file.stem)
        shutil.copyfile(file, self.folder(upload) / file.name)
        return upload

    async def receive(
        self, upload: str, name: str, size: int, chunks: AsyncIterator[bytes]
    ) -> Path:
        """Add a file. `size` is what the sender announced, and is not relied on."""
        files = self.files(upload)
        if len(files) >= MAX_UPLOAD_FILES:
            raise TooLarge(f"One measurement may have at most {MAX_UPLOAD_FILES} files.")
        target = self.folder(upload) / safe_name(name)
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
        return target

    def folder(self, reference: str) -> Path:
        """The folder that a reference is to, or lies in."""
        part, identifier, *_ = *reference.split("/"), ""
        if part not in ("uploads", "results"):
            raise Missing(_GONE)
        inside = self._inside(part, identifier)
        folder = inside if part == "results" else next(inside.glob("*/"), None)
        if folder is None or not folder.is_dir():
            raise Missing(_GONE)
        return folder

    def files(self, reference: str) -> list[Path]:
        """The files that a reference stands for: one, or those of a folder."""
        every = sorted(self.folder(reference).iterdir())
        files = [x for x in every if x.is_file() and not x.is_symlink() and x.name[0] != "."]
        if name := reference.split("/", 2)[2:]:
            files = [file for file in files if [file.name] == name]
            if not files:
                raise Missing(f"{name[0]} is not in the workspace.")
        return files

    def file(self, reference: str) -> Path:
        if len(files := self.files(reference)) != 1:
            raise Missing("One file is needed here.")
        return files[0]

    def reference(self, path: str) -> str:
        """To a file or folder that was uploaded, even if the workspace has moved since."""
        if not (found := re.search(rf"({IDENTIFIER.pattern})[/\\][^/\\]+(?:[/\\](.+))?", path)):
            raise Missing(_GONE)
        return "/".join(filter(None, ("uploads", *found.groups())))

    def measurement(self, reference: str, without: list[Path]) -> list[Path]:
        """Its files, bar those that options have taken."""
        if not (files := [file for file in self.files(reference) if file not in without]):
            raise HamfitError("There is no file to read. Drop a file or a folder on the page.")
        return files

    def keep_model(self, text: str) -> Path:
        content = text.encode(errors="replace")
        file = self.root / "models" / f"model-{hashlib.sha256(content).hexdigest()[:12]}.toml"
        with atomic_path(file) as scratch:
            scratch.write_bytes(content)
        return file

    def model_controls(self, reference: str) -> dict[str, str]:
        return controls_from(self.file(reference))

    def plain(self, text: str) -> str:
        """A message with the workspace's part of each path left out."""
        folders = rf"[/\\](uploads|results)[/\\]{IDENTIFIER.pattern}[/\\]([^/\\]+[/\\])?"
        return re.sub(re.escape(str(self.root)) + folders, "", text)

    def identifiers(self) -> set[str]:
        """Of every run, and of every result that has no record."""
        found = (path.stem for part in ("runs", "results") for path in (self.root / part).iterdir())
        return set(filter(IDENTIFIER.fullmatch, found))

    def result_folder(self, identifier: str) -> Path:
        return self._inside("results", identifier)

    def record_file(self, identifier: str) -> Path:
        return self._inside("runs", identifier).with_suffix(".json")

    def delete(self, identifier: str) -> None:
        if (folder := self.result_folder(identifier)).exists():
            shutil.rmtree(folder)
        self.record_file(identifier).unlink(missing_ok=True)

    def delete_upload(self, reference: str) -> None:
        with suppress(Missing):
            shutil.rmtree(self.folder(reference).parent)

    def archive(self, identifier: str) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in self.files(f"results/{identifier}"):
                archive.write(file, file.name)
        return content.getvalue()

    def _inside(self, part: str, identifier: str) -> Path:
        if not IDENTIFIER.fullmatch(identifier):
            raise Missing(f"There is nothing by that name in {part}.")
        return self.root / part / identifier
