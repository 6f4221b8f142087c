"""What a study needs beyond the package: peers and published data. Without them it is skipped."""

import os
from importlib.util import find_spec
from pathlib import Path


class Skipped(Exception):
    """The study cannot run here, so its table in the manual stays as it is."""


def published_data(name):
    """A folder of ../shared/data."""
    folder = Path(__file__).parents[2] / "shared" / "data" / name
    if not folder.is_dir():
        raise Skipped(f"../shared/data/{name} is absent")
    return folder


def importable(module):
    """A peer that can share our environment."""
    if find_spec(module) is None:
        raise Skipped(f"{module} is not installed")


def peer_program(peer, program="python"):
    """A program of a peer that needs an environment of its own, for its licence or its size."""
    path = Path(os.environ.get("HAMFIT_PEERS", "peers")).absolute() / peer / "bin" / program
    if not path.exists():
        raise Skipped(f"there is no environment $HAMFIT_PEERS/{peer}")
    return path
