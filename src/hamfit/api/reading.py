"""Spectra from tables and from the microscope's own files."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import as_path, is_number, site_list, wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.fields import spelt
from hamfit.formats.spectra.measurement import read_measurements
from hamfit.formats.spectra.recordings import Request
from hamfit.formats.spectra.sweeps import MAX_SITES

PathLike = str | os.PathLike[str]


def read(
    path: PathLike | Sequence[PathLike],
    *,
    bias_unit: str | None = None,
    channel: str | None = None,
    reference: PathLike | None = None,
    sites: int | None = None,
    positions: Sequence[float] | Sequence[Sequence[float]] | None = None,
    order: Sequence[int] | None = None,
) -> Spectra:
    """Read one measurement as site × bias.

    Args:
        path: A table, an npz or instrument file, a folder with a file per site, or a list of files.
        bias_unit: "V" or "mV", for a table that does not say or says it wrongly.
        channel: The name of the signal to use, in place of the reader's choice.
        reference: A spectrum of the bare surface, which every site is divided by.
        sites: The number of sites in the chain, for a dense line or where sites are missing.
        positions: Where the sites are: distances in nm from the start of a line, or (x, y) in nm.
        order: The sites as read, counted from 1, in the order wanted. Sites not listed are
            dropped from the chain, and 0 inserts an unmeasured site.

    What the reader chose is in `notes`, its doubts are in `warnings`, and `site_labels` says
    where each site came from. Files taken at several magnetic fields need `read_by_field`.
    """
    first, *others = found = read_by_field(
        path,
        bias_unit=bias_unit,
        channel=channel,
        reference=reference,
        sites=sites,
        positions=positions,
        order=order,
    )
    if others:
        fields = ", ".join(spelt(each.field or 0.0) for each in found)
        raise HamfitError(
            f"{first.source} holds spectra at several magnetic fields ({fields}), which are not "
            "repeats. Give each its own folder, or read them with hamfit.read_by_field."
        )
    return first


def read_by_field(
    path: PathLike | Sequence[PathLike],
    *,
    bias_unit: str | None = None,
    channel: str | None = None,
    reference: PathLike | None = None,
    sites: int | None = None,
    positions: Sequence[float] | Sequence[Sequence[float]] | None = None,
    order: Sequence[int] | None = None,
) -> list[Spectra]:
    """Read files taken at one or more magnetic fields: one `Spectra` for each, the weakest first.

    The field comes from the headers or, where none gives it, from names such as `site1_5T.csv`.
    The arguments are those of `read`, and apply at every field.
    """
    given = path if isinstance(path, Iterable) and not isinstance(path, str) else [path]
    paths = [as_path("path", one) for one in given]
    if not paths:
        raise HamfitError("No file was given. Give a table, an instrument's file or a folder.")
    if bias_unit is not None and millivolts_per(str(bias_unit)) is None:
        raise HamfitError(f"`bias_unit` must be V or mV, not {bias_unit!r}.")
    if not isinstance(channel, str | None):
        raise wrong("channel", channel, 'a name, such as "didv" or "column 2"')
    if sites is not None and not is_number(sites):
        raise wrong("sites", sites, "the number of sites. To pick some, give order")
    if sites is not None and not (1 <= sites <= MAX_SITES and sites == int(sites)):
        raise HamfitError(f"`sites` must be a whole number from 1 to {MAX_SITES}, not {sites}.")
    request = Request(
        bias_unit=bias_unit,
        channel=channel,
        reference=None if reference is None else as_path("reference", reference),
        sites=None if sites is None else int(sites),
        positions=None if positions is None else _checked_positions(positions, sites),
        order=None if order is None else tuple(site_list("order", order)),
    )
    return read_measurements(paths, request)


def _checked_positions(positions: ArrayLike, sites: int | None) -> Array:
    problem = HamfitError(
        f"`positions` must be 1 to {MAX_SITES} distances in nm along a line, or x:y pairs in nm."
    )
    try:
        places = np.array(positions, dtype=float)
    except (TypeError, ValueError) as error:
        raise problem from error
    shaped = places.ndim > 0 and places.shape[1:] in ((), (2,))
    if not shaped or not 0 < len(places) <= MAX_SITES or not np.isfinite(places).all():
        raise problem
    if sites not in (None, len(places)):
        raise HamfitError(f"`positions` lists {len(places)} sites, but `sites` says {sites}.")
    return places
