"""Where a command's results go and where its work is done. The page has none of these."""

from pathlib import Path

from hamfit.core.options import Group, Option

OUTPUT = Group(
    "Output",
    ("fit", "inspect", "compare", "joint", "plan", "potential"),
    Option(
        "out",
        Path,
        "Folder",
        "The result folder, or the folder that holds several. "
        "By default it is named after PATH, in the current directory.",
        metavar="DIR",
    ),
    Option("force", bool, "Replace", "Replace an earlier result."),
    Option(
        "as_json",
        bool,
        "JSON",
        "Print one JSON object per result, and write files only if --out is given.",
        spelling="--json",
    ),
    Option(
        "jobs",
        int,
        "Jobs",
        "Processes to run at once. By default, one per core.",
        least=1,
        verbs=("fit", "inspect", "compare", "potential"),
    ),
    Option(
        "scheduler",
        str,
        "Scheduler",
        "Run on the Dask cluster with this scheduler.",
        metavar="ADDRESS",
        verbs=("fit", "compare", "potential"),
    ),
)
