from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hamfit.cli.terminal import say


def figures(
    result: Annotated[Path, Argument(metavar="RESULT", help="A result's folder or result.json.")],
    width: Annotated[
        str, Option(metavar="MM", help="In mm, or column for 86, or page for 178.")
    ] = "column",
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="pdf|svg|png", help="Once for each. By default pdf and svg."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default, the folder figures in the result's.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace figures that are there.")] = False,
) -> None:
    """Draw a stored result again for a journal, and write its methods text."""
    import hamfit

    size: float | str = width
    with suppress(ValueError):
        size = float(width.removesuffix("mm"))
    folder = out or (result if result.is_dir() else result.parent) / "figures"
    kinds = [kind for listed in formats or ["pdf,svg"] for kind in listed.lower().split(",")]
    written = hamfit.save_figures(
        hamfit.load(result), folder, width=size, formats=kinds, force=force
    )
    say("\n".join(map(str, written)))
