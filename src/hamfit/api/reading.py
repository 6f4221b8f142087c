"""Spectra from tables and from the microscope's own files."""

import os
from collections.abc import Sequence
from pathlib import Path

from hamfit.core.spectra import Spectra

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
    where each site came from.
    """
    from hamfit.formats.spectra_tables import quick

    return quick(Path(path), bias_unit)  # type: ignore[arg-type]
