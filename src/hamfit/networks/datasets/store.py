"""A training set on disk: one netCDF file, put together from pieces that are saved as they come."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
from safetensors.numpy import load, save
from threadpoolctl import threadpool_limits

from hamfit import __version__
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path
from hamfit.core.progress import Progress
from hamfit.networks.datasets.chains import LEVELS, Piece, Solved, pieces, solve_chain
from hamfit.networks.datasets.measuring import measure
from hamfit.networks.datasets.recipe import TrainingRecipe
from hamfit.networks.datasets.training_set import TrainingSet

FORMAT = "hamfit training set"
FORMAT_VERSION = 1
_CHECKSUM_BYTES = 32

Arrays = dict[str, Array]

_VARIABLES = {
    "couplings": (("chain", "bond"), "meV"),
    "didv": (("chain", "site", "bias"), "1"),
    "energies": (("chain", "level"), "meV"),
    "weights": (("chain", "site", "level"), "1"),
}


def compute(recipe: TrainingRecipe, piece: Piece) -> Arrays:
    chains, maps = [], []
    # One thread, so that the last digits do not depend on the number of workers.
    with threadpool_limits(1):
        for index in range(piece.start, piece.stop):
            rng = np.random.default_rng([recipe.seed, index])
            chains.append(solve_chain(recipe, piece.family, piece.n_sites, rng))
            maps.append(measure(chains[-1], recipe.instrument, rng).didv)
    return vars(Solved.joined(chains)) | {"didv": np.concatenate(maps)}


class Unfinished:
    """The folder of finished pieces, which a rerun takes up. The caller holds the lock."""

    def __init__(self, target: Path, recipe: TrainingRecipe) -> None:
        self.folder = target.with_name(f"{target.name}.unfinished")
        self._target, self._recipe = target, recipe
        self._label = self.folder / "recipe.json"
        self._identity = f'{{"hamfit_version": "{__version__}", "recipe": {recipe.to_json()}}}'

    def open(self, *, force: bool) -> None:
        label = self._identity
        if self.folder.exists() and not (self._label.exists() and self._label.read_text() == label):
            if any(self.folder.glob("*.piece")) and not force:
                raise HamfitError(
                    f"{self.folder} holds chains from another recipe or version of hamfit. Rerun "
                    "that one to finish it, or pass `force` to start again."
                )
            self._clear()
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(self._label) as scratch:
            scratch.write_text(label)

    def found(self, piece: Piece) -> Arrays | None:
        """None if the piece is missing or damaged, or is not this recipe's."""
        with suppress(OSError):
            content = self._path(piece).read_bytes()
            body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
            return load(body) if checksum == self._checksum(piece, body) else None
        return None

    def keep(self, piece: Piece, arrays: Arrays) -> None:
        body = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        with atomic_path(self._path(piece)) as scratch:
            scratch.write_bytes(body + self._checksum(piece, body))

    def finish(self, progress: Progress) -> None:
        def checked() -> Iterator[tuple[Piece, Arrays]]:
            for piece in pieces(self._recipe):
                progress(f"Writing chain {piece.stop:,}", 1.0)
                yield piece, self.found(piece) or compute(self._recipe, piece)

        with atomic_path(self._target) as scratch:
            _write(scratch, self._recipe, checked())
        self._clear()
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _checksum(self, piece: Piece, body: bytes) -> bytes:
        return hashlib.sha256(f"{self._identity}{piece.start}".encode() + body).digest()

    def _clear(self) -> None:
        for pattern in ("*.piece", "*.part", self._label.name):
            for path in self.folder.glob(pattern):
                path.unlink()

    def _path(self, piece: Piece) -> Path:
        return self.folder / f"{piece.start:08d}.piece"


def bytes_a_chain(recipe: TrainingRecipe, n_sites: int) -> int:
    return 4 * (n_sites * (recipe.instrument.points + LEVELS + 1) + LEVELS)


def stored_recipe(path: Path) -> TrainingRecipe:
    with _opened(path) as (_, recipe):
        return recipe


def read(path: Path) -> TrainingSet:
    by_length: dict[int, list[Solved]] = {}
    with _opened(path) as (file, recipe):
        start = 0
        for n_sites, run in groupby(file["n_sites"][:].tolist()):
            rows = slice(start, start := start + len(list(run)))
            found = Solved(
                file["couplings"][rows, : n_sites - 1],
                file["energies"][rows],
                file["weights"][rows, :n_sites],
            )
            if not all(np.isfinite(array).all() for array in vars(found).values()):
                raise ValueError("some chains have no values")
            by_length.setdefault(n_sites, []).append(found)
    return TrainingSet(recipe, [Solved.joined(by_length[n]) for n in sorted(by_length)])


class _Shielded(io.FileIO):
    """Keeps a failed write to itself until it is closed, since HDF5 crashes after seeing one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.error:
            raise self.error


def _write(path: Path, recipe: TrainingRecipe, found: Iterable[tuple[Piece, Arrays]]) -> None:
    longest = max(recipe.lengths)
    sizes = {"site": longest, "bond": longest - 1, "bias": recipe.instrument.points}
    sizes |= {"chain": recipe.count, "level": LEVELS}
    # Chunks that are never written take no room, so short chains pay little for long ones.
    chunks = sizes | {"chain": min(recipe.count, 64), "site": min(longest, 4)}
    with _Shielded(path, "w+") as sink, h5netcdf.File(sink, "w") as file:
        file.dimensions = sizes
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            hamfit_version=__version__,
            recipe=recipe.to_json(),
        )
        file.create_variable("site", ("site",), data=np.arange(1, longest + 1))
        file.create_variable("bond", ("bond",), data=np.arange(1, longest))
        file.create_variable("bias", ("bias",), data=recipe.instrument.bias).attrs["units"] = "mV"
        lengths = file.create_variable("n_sites", ("chain",), "i2")
        for name, (axes, unit) in _VARIABLES.items():
            shape = tuple(chunks[axis] for axis in axes)
            options = {"chunks": shape, "fillvalue": np.float32("nan"), "fletcher32": True}
            file.create_variable(name, axes, "f4", **options).attrs["units"] = unit
        for piece, arrays in takewhile(lambda _: not sink.error, found):
            rows = slice(piece.start, piece.stop)
            lengths[rows] = piece.n_sites
            for name, array in arrays.items():
                file[name][rows, : array.shape[1]] = array


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, TrainingRecipe]]:
    if not path.is_file():
        raise HamfitError(f"{path} is not a file. Make or finish a set with hamfit generate.")
    try:
        with h5netcdf.File(path, "r", phony_dims="sort") as file:
            if str(file.attrs.get("format")) != FORMAT:
                raise HamfitError("it is an HDF5 file that hamfit generate did not write")
            if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
                raise HamfitError(f"its format version is {version}, which needs a newer hamfit")
            yield file, TrainingRecipe.from_dict(json.loads(file.attrs["recipe"]))
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        cause = str(error)
        if "truncated" in cause:
            cause = "the file is cut short"
        elif "signature not found" in cause:
            cause = "it is not a netCDF-4 file"
        elif not isinstance(error, HamfitError):
            cause = f"the file is damaged ({cause})"
        raise HamfitError(
            f"{path} cannot be used as a training set: {cause}. Copy it again, or generate it "
            "anew with `force`."
        ) from None
