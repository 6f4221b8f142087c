from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from hamfit.cli import options
from hamfit.cli.terminal import aligned
from hamfit.core.progress import Progress


def qpnn(
    context: Context,
    names: Annotated[
        list[str] | None, Argument(metavar="NAME", help="Such as soliton. By default, all.")
    ] = None,
    recipe: Annotated[
        bool, Option("--recipe", help="Also train with Adam as the paper does: minutes for all.")
    ] = False,
    epochs: Annotated[int, Option(min=1, metavar="N", help="For --recipe.")] = 500,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The result folder. By default, qpnn-hamfit.")
    ] = None,
    force: options.Force = False,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, and write files only if --out is given.")
    ] = False,
) -> None:
    """Run the experiments of the QPNN paper, and make their table and figures."""
    from hamfit.api.potentials_qpnn import run_paper
    from hamfit.cli.runner import run_study

    def work(progress: Progress) -> Any:
        return run_paper(names or (), recipe_epochs=epochs if recipe else None, progress=progress)

    run_study(context, work, lambda result: aligned(result.summary()))
