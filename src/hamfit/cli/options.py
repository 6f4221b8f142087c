"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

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

MEASUREMENTS = Argument(
    metavar="PATH",
    help="A file, or a folder with a file per site.",
    # An unreadable file is that path's error, and must not stop the others.
    readable=False,
)
BiasUnit = Annotated[
    Literal["V", "mV"] | None,
    Option(
        case_sensitive=False,
        metavar="V|mV",
        help="The bias unit, for a table that does not state it.",
    ),
]
Channel = Annotated[
    str | None, Option(metavar="NAME", help="The signal to use, in place of the reader's choice.")
]
Reference = Annotated[
    Path | None, Option(metavar="FILE", help="A bare-surface spectrum to divide every site by.")
]
Sites = Annotated[
    int | None,
    Option(min=1, metavar="N", help="The number of sites, for a dense line or with sites missing."),
]
Positions = Annotated[
    str | None,
    Option(metavar="LIST", help="Sites in nm: 0,1.2,2.4 along a line, or x:y,x:y in a grid."),
]
Order = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="The sites as read, in the order wanted: 3,1,2. "
        "Sites not listed leave the chain, and 0 inserts an unmeasured one.",
    ),
]
Solver = Annotated[
    Literal["auto", "exact", "mps"],
    Option(help="Exact, or matrix product states; auto chooses by the size of the chain."),
]
Bonds = Annotated[
    Literal["free", "uniform", "alternating"],
    Option(help="A coupling for each bond, one for all, or two in turn."),
]
Model = Annotated[
    Path | None,
    Option(metavar="FILE", help="A TOML file that describes the spins, bonds and terms."),
]
Field = Annotated[str | None, Option(metavar="T", help="The field in tesla: along z, or as x,y,z.")]
MaxBias = Annotated[
    float | None, Option(metavar="MV", help="Fit up to this |bias|. By default, all of it.")
]
Temperature = Annotated[
    float | None, Option(metavar="K", help="By default the file's; with none, the width is fitted.")
]
Modulation = Annotated[
    float | None,
    Option(metavar="MV", help="The lock-in's peak amplitude, which is 1.414 times the RMS."),
]
SkipSite = Annotated[
    list[str] | None,
    Option(metavar="LIST", help="Keep these sites in the chain but ignore their data: 2 or 2,5-7."),
]
