from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from hamfit.cli.options import declared, flag_wording
from hamfit.cli.terminal import progress_display, say, tell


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
    from hamfit.core.files import output_file
    from hamfit.runtime.storage import as_csv

    inputs = [Path(options["model"])] if options.get("model") else []
    with output_file(out, inputs=inputs, force=force) if out else nullcontext() as scratch:
        with progress_display("simulate") as progress:
            spectra = SimulateRecipe(options).spectra(progress)
        for warning in spectra.warnings:
            tell(f"warning. {flag_wording(context.command, options).text(warning)}")
        content = as_csv(spectra.table())
        if not scratch:
            return say(content.decode().removesuffix("\n"))
        scratch.write_bytes(content)
    first, last = spectra.bias[[0, -1]]
    sites = f"{spectra.n_sites} site{'s' * (spectra.n_sites > 1)}"
    return tell(f"Wrote {sites}, {first:g} to {last:g} mV, to {out}")
