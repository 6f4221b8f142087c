"""Measure the tables of docs/figures. With no names, all of them.

A comment `<!-- topic.study -->` stands above each table. `study` is the function of the module
`benchmarks.topic` that returns the table's rows.
"""

import argparse
import subprocess
import sys
import time
from importlib import import_module

from benchmarks import readme
from benchmarks.needs import Skipped
from benchmarks.tables import markdown, marked_studies, replace_table


def measure(study, page):
    topic, name = study.split(".")
    began = time.perf_counter()
    try:
        table = markdown(getattr(import_module(f"benchmarks.{topic}"), name)())
    except Skipped as reason:
        print(f"Skipped {study}: {reason}.\n", flush=True)
        return
    print(f"{study} ({time.perf_counter() - began:.0f} s)\n\n{table}", flush=True)
    if page:
        replace_table(page, study, table)
        readme.write()


def main():
    pages = marked_studies()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"topics, or studies among {', '.join(pages)}")
    parser.add_argument("--write", action="store_true", help="renew the manual and README")
    given = parser.parse_args()
    studies = []
    for name in given.names or pages:
        found = [study for study in pages if name in (study, study.split(".")[0])]
        studies += found or parser.error(f"no table is marked {name}")
    if len(studies) == 1:
        return measure(studies[0], given.write and pages[studies[0]])
    # A process each, so that no study finds another's caches, threads or memory.
    command = [sys.executable, "-m", "benchmarks", *["--write"] * given.write]
    failed = [x for x in studies if subprocess.run([*command, x], check=False).returncode]
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
