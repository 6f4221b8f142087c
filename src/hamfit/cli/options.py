"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="DIR",
        help="The result folder; with several PATHs, the folder that holds one for each. "
        "By default it is named after PATH, in the current directory.",
    ),
]
Force = Annotated[bool, Option("--force", help="Replace an earlier result.")]
Json = Annotated[
    bool,
    Option(
        "--json", help="Print one JSON object per PATH, and write files only if --out is given."
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs", min=1, metavar="N", help="Processes to run at once. By default, one per core."
    ),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
]
