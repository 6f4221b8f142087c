"""The verbs `save` and `load`."""

import os
from pathlib import Path

from hamfit.core.arguments import as_path, wrong
from hamfit.core.results import Result
from hamfit.runtime import storage


def save(result: Result, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
    """Write report.html, result.json, CSV tables and figures (PNG and PDF); return the folder.

    An earlier result there is replaced only with `force`. Other files are always left alone.
    """
    if not isinstance(result, Result):
        raise wrong("The first argument of save", result, "a result, as from fit or inspect")
    folder = as_path("folder", folder)
    storage.check_folder(folder, force=force)
    storage.store(storage.render(result), folder, force=force)
    return folder


def load(path: str | os.PathLike[str]) -> Result:
    """The result in a folder that `save` or a command wrote, or in its result.json."""
    return storage.load(as_path("path", path))
