"""A network on disk: safetensors, with its card in the header. Loading runs no code."""

import json
import zlib
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path
from hamfit.networks.network import Card, Network, ResidualNetwork
from hamfit.networks.residual import Weights

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped.safetensors"

# By name, since the paper's network builds on this package and so lies above it.
_KINDS = {
    "residual": "hamfit.networks.network:ResidualNetwork",
    "windows": "hamfit.papers.windows.network:WindowNetwork",
}


def save(network: Network, path: Path) -> None:
    settings, groups = network.parts()
    # The paper's inputs are not whitened, so its networks need every digit.
    precision = np.float16 if isinstance(network, ResidualNetwork) else np.float32
    tensors = {
        f"{group}.{name}": np.ascontiguousarray(array, precision)
        for group, weights in groups.items()
        for name, array in weights.items()
    }
    header = {
        "format_version": FORMAT_VERSION,
        "kind": network.kind,
        "card": asdict(network.card),
        "settings": settings,
        "checksum": _checksum(tensors),
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(to_bytes(tensors, {"hamfit": json.dumps(header)}))


def load(path: Path) -> Network:
    if not path.is_file():
        raise HamfitError(f"There is no network file at {path}. Make one with hamfit train.")
    status = path.stat()
    return _load(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _load(path: Path, stamp: tuple[int, ...]) -> Network:
    try:
        with safe_open(path, "numpy") as file:
            if "hamfit" not in (file.metadata() or {}):
                raise HamfitError("it is a safetensors file that hamfit train did not write")
            header = json.loads(file.metadata()["hamfit"])
            if (version := header["format_version"]) > FORMAT_VERSION:
                raise HamfitError(f"its format version is {version}, which needs a newer hamfit")
            tensors = {name: file.get_tensor(name) for name in sorted(file.keys())}
        if _checksum(tensors) != header["checksum"]:
            raise HamfitError("its weights are damaged")
        groups: dict[str, Weights] = {}
        for key, array in tensors.items():
            group, name = key.split(".")
            groups.setdefault(group, {})[name] = array.astype(np.float32)
        kind = resolve_name(_KINDS[header["kind"]])
        return kind.from_parts(Card(**header["card"]), header["settings"], groups)
    except HamfitError as error:
        cause = str(error)
    except SafetensorError:
        with path.open("rb") as raw:
            begins_well = raw.read(9)[8:] == b"{"
        cause = (
            "the file is cut short or damaged" if begins_well else "it is not a safetensors file"
        )
    except (KeyError, TypeError, ValueError) as error:
        cause = f"its header is damaged ({error!r})"
    raise HamfitError(f"{path} cannot be used as a network: {cause}. Copy or train it again.")


def _checksum(tensors: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
