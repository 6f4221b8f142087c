"""Arguments of the wrong type, refused by name."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent


def wrong(name: str, value: Any, wanted: str) -> HamfitError:
    shown = repr(value) if len(repr(value)) <= 60 else f"a {type(value).__name__}"
    return HamfitError(f"{name} is {shown}; it must be {wanted}.")


def is_number(value: Any) -> bool:
    single = np.isscalar(value) or getattr(value, "shape", None) == ()
    return single and np.asarray(value).dtype.kind in "iuf"


def number(name: str, value: Any) -> float:
    if not is_number(value):
        raise wrong(name, value, "one number, with no quotes")
    return float(value)


def site_list(name: str, value: Any) -> list[int]:
    """One number stands for a list of one, and None for no site."""
    several = isinstance(value, Iterable) and not is_number(value)
    sites = list(value) if several else [] if value is None else [value]
    if not all(is_number(site) and float(site).is_integer() for site in sites):
        raise wrong(name, value, "whole site numbers, such as [2, 3]")
    return [int(site) for site in sites]


def as_path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong(name, value, "the name of a file or folder")
    return Path(os.path.expanduser(value))  # noqa: PTH111  Path's own fails on "~draft.csv".


def listener(progress: Any) -> Progress:
    if progress is not None and not callable(progress):
        raise wrong("progress", progress, "a function of the stage and the fraction done, or None")
    return silent if progress is None else progress
