"""Markdown tables, ready for the manual."""


def print_table(rows):
    """Each row maps headings to cells."""
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(
        "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines),
        end="\n\n",
        flush=True,
    )
