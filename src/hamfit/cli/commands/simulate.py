import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from hamfit.cli import options
from hamfit.cli.terminal import progress_display, tell
from hamfit.core.errors import HamfitError


def simulate(
    couplings: Annotated[
        str | None, Option(metavar="LIST", help="J of each bond in meV: 36,41,38.")
    ] = None,
    model: options.Model = None,
    field: options.Field = None,
    temperature: Annotated[float, Option(metavar="K", help="Of the sample and the tip.")] = 0.0,
    width: Annotated[
        float, Option(metavar="MEV", help="The Lorentzian half-width of each level.")
    ] = 0.0,
    modulation: Annotated[
        float, Option(metavar="MV", help="The lock-in's peak amplitude, not its RMS.")
    ] = 0.0,
    kondo: Annotated[
        float,
        Option(
            metavar="JRHO", help="Third-order tunnelling: Kondo peaks and overshoots if above 0."
        ),
    ] = 0.0,
    noise: Annotated[
        float, Option(metavar="SIGMA", help="White noise; a spin 1/2's steps add up to 0.25.")
    ] = 0.0,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the noise.")] = 0,
    max_bias: Annotated[
        float | None,
        Option(metavar="MV", help="The bias runs from 0 to this; by default past the main steps."),
    ] = None,
    points: Annotated[
        int, Option(min=2, max=100_000, metavar="N", help="Bias points per site.")
    ] = 201,
    solver: options.Solver = "auto",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file; by default, standard output.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Simulate the dI/dV map of a spin-1/2 Heisenberg chain, or of any --model.

    The CSV has the columns site, bias_meV and didv, and `hamfit fit` reads it.
    """
    import numpy as np

    import hamfit
    from hamfit.api.models import bias_reach
    from hamfit.api.recipes.lists import field_vector, numbers
    from hamfit.core.files import atomic_path
    from hamfit.runtime.storage import as_csv

    if couplings is not None and model is None:
        values = numbers(couplings, "--couplings")
        chain = hamfit.Chain(len(values) + 1, J=values)
    elif model is not None and couplings is None:
        chain = hamfit.read_model(model)
    else:
        raise HamfitError("Give either --couplings 36,41,38 or --model FILE.")
    if field is not None:
        chain = chain.replace(field=field_vector(field))
    if max_bias is None:
        max_bias = bias_reach(chain)
    if not 0 < max_bias < np.inf:
        raise HamfitError(f"--max-bias must be a positive number of mV, not {max_bias:g}.")
    if out and out.exists():
        if not out.is_file():
            raise HamfitError(f"--out names a CSV file, and {out} is not a file.")
        if out.stat().st_size and not force:
            raise HamfitError(f"{out} exists. Pass --force to replace it, or name another file.")
    stm = hamfit.STM(
        np.linspace(0, max_bias, points),
        temperature=temperature,
        modulation=modulation,
        width=width,
        kondo=kondo,
        noise=noise,
        seed=seed,
    )
    with progress_display("simulate") as progress:
        spectra = hamfit.simulate(chain, stm, solver=solver, progress=progress)
    content = as_csv(spectra.table())
    for warning in spectra.warnings:
        tell(f"warning. {warning}")
    if out is None:
        sys.stdout.write(content.decode())
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(out) as scratch:
        scratch.write_bytes(content)
    tell(f"Wrote {spectra.n_sites} sites, 0 to {max_bias:g} mV, to {out}")
