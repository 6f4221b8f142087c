from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hamfit.cli import options
from hamfit.cli.terminal import progress_display, tell


def generate(
    recipe: Annotated[
        str,
        Argument(
            metavar="RECIPE", help="A TOML file, or a preset: lab, paper, paper-ideal, shipped."
        ),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The netCDF file; by default, named after RECIPE."),
    ] = None,
    count: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The number of chains, in place of the recipe's."),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="In place of the recipe's.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    force: Annotated[
        bool, Option("--force", help="Replace FILE if it holds something else.")
    ] = False,
) -> None:
    """Simulate a training set of spin chains.

    A run that was stopped carries on when the same command is given again. A short recipe:

    \b
        [[chains]]
        count = 10000
        sites = [8, 10, 12]
        J = [30, 45]         # meV
        [instrument]
        max_bias = 100       # mV
        temperature = 4.5    # K
        width = [0.5, 2]     # meV; a pair is a range
    """
    from hamfit.api import datasets

    chosen = datasets.load_recipe(recipe, count=count, seed=seed)
    out = out or Path(f"{Path(recipe).stem}.nc")
    with progress_display(out.name) as progress:
        datasets.generate(
            recipe,
            out,
            count=count,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    tell(f"{out} holds {chosen.count:,} chains.")
