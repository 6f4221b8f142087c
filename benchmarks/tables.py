"""Markdown tables, and their places in the manual."""

import re
from pathlib import Path

from hamfit.core.files import atomic_path

PAGES = Path(__file__).parents[1] / "docs" / "figures"
MARKED = re.compile(r"^<!-- (?P<study>\w+\.\w+) -->\n+(?:\|.*\n)*\n*", re.MULTILINE)


def markdown(rows):
    """Each row maps headings to cells."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [[row.get(heading, "") for heading in headings] for row in rows]
    lines = [headings, ["---"] * len(headings), *cells]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def marked_studies():
    """The page of each table, by the name of the study that measures it."""
    pages = sorted(PAGES.glob("*.md"))
    return {x["study"]: page for page in pages for x in MARKED.finditer(page.read_text("utf-8"))}


def stored_rows(study):
    """The rows of a study's table in the manual, as `markdown` was given them."""
    text = marked_studies()[study].read_text("utf-8")
    table = next(x[0] for x in MARKED.finditer(text) if x["study"] == study)
    lines = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("|")]
    headings, _, *rows = ([cell.strip() for cell in line] for line in lines)
    return [dict(zip(headings, row, strict=True)) for row in rows]


def replace_table(page, study, table):
    def renewed(found):
        return f"<!-- {study} -->\n\n{table}\n" if found["study"] == study else found[0]

    with atomic_path(page) as path:
        path.write_text(MARKED.sub(renewed, page.read_text("utf-8")).rstrip() + "\n", "utf-8")
