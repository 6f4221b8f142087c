"""The verbs `save` and `load`."""

import os
from hashlib import sha256
from pathlib import Path

from hamfit.core.arguments import as_path, wrong
from hamfit.core.files import Inputs
from hamfit.core.results import Result
from hamfit.runtime import storage


def save(result: Result, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
    """Write report.html, result.json, CSV tables and figures (PNG and PDF); return the folder.

    Another result there is replaced only with `force`. Other files, and the one that the result
    was read from, are always left alone.

        folder = hamfit.save(hamfit.fit("chain.csv"), "chain-hamfit")
        hamfit.load(folder)["J"]
    """
    if not isinstance(result, Result):
        raise wrong("The first argument of save", result, "a result, as from fit or inspect")
    folder = as_path("folder", folder)
    files = storage.written_out(result)
    inputs = Inputs([Path(result.source)] if result.source else [])
    fingerprint = sha256(files[storage.RECORD]).hexdigest()
    destination = storage.Destination(folder, force, inputs, fingerprint)
    if not destination.check():
        destination.write(storage.drawn(result) | files)
    return folder


def load(path: str | os.PathLike[str]) -> Result:
    """The result in a folder that `save` or a command wrote, or in its result.json."""
    return storage.load(as_path("path", path))
