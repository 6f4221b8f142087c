"""Spectra in long and wide tables."""

from pathlib import Path

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.formats.sweeps import Log, Site, combine, split_sweeps
from hamfit.formats.table import read_table


def quick(path: Path, bias_unit: str | None) -> Spectra:
    table = read_table(path)
    site, bias, didv = table.find("site"), table.find("bias"), table.find("didv")
    if not (site and bias and didv and (bias_unit or bias.unit)):
        raise HamfitError(f"{path.name} has {table.describe()}; expected site, bias_meV, didv.")
    mv = bias.values * (1000 if (bias_unit or bias.unit).lower() in ("v", "ev") else 1)
    rows = [site.values == n for n in range(1, int(np.nanmax(site.values)) + 1)]
    sites = [Site("", split_sweeps(mv[row], didv.values[row], path.name)) for row in rows]
    log = Log()
    grid, signal, noise = combine(sites, path.name, log)
    return Spectra(grid, signal, str(path), didv.heading, noise=noise, warnings=tuple(log.warnings))
