from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hamfit.cli import options


def qpnn(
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
    from hamfit.api.storage import save
    from hamfit.cli.terminal import aligned, progress_display, say, tell
    from hamfit.runtime import storage

    folder = out or (None if as_json else Path("qpnn-hamfit"))
    if folder:
        storage.check_folder(folder, force=force)
    with progress_display("qpnn") as progress:
        result = run_paper(names or (), recipe_epochs=epochs if recipe else None, progress=progress)
    say(storage.as_json(result) if as_json else aligned(result.summary()))
    if folder:
        tell(f"Report: {save(result, folder, force=force) / storage.REPORT}")
