import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from hamfit.cli.options import declared, flag_wording
from hamfit.cli.terminal import progress_display, tell
from hamfit.core.errors import HamfitError


@declared
def simulate(
    context: Context,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file; by default, standard output.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
    **options: Any,
) -> None:
    """Simulate the dI/dV map of a spin-1/2 Heisenberg chain, or of any --model.

    The CSV has the columns site, bias_meV and didv, and `hamfit fit` reads it.
    """
    from hamfit.api.recipes.simulating import SimulateRecipe
    from hamfit.core.files import atomic_path
    from hamfit.runtime.storage import as_csv

    if out and out.exists():
        if not out.is_file():
            raise HamfitError(f"--out names a CSV file, and {out} is not a file.")
        if out.stat().st_size and not force:
            raise HamfitError(f"{out} exists. Pass --force to replace it, or name another file.")
    with progress_display("simulate") as progress:
        spectra = SimulateRecipe(options).spectra(progress)
    content = as_csv(spectra.table())
    for warning in spectra.warnings:
        tell(f"warning. {flag_wording(context.command, options).text(warning)}")
    if out is None:
        sys.stdout.write(content.decode())
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(out) as scratch:
        scratch.write_bytes(content)
    tell(f"Wrote {spectra.n_sites} sites, 0 to {spectra.bias[-1]:g} mV, to {out}")
