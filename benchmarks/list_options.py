"""Writes the manual's list of options: python -m benchmarks.list_options"""

from pathlib import Path

from hamfit.api.options import GROUPS
from hamfit.api.options.output import OUTPUT
from hamfit.core.options import Group, Option

PAGE = Path(__file__).parents[1] / "docs" / "command-line.md"
MARKER = "<!-- From here on, written by: python -m benchmarks.list_options -->\n"


def page() -> str:
    tables = map(_table, (OUTPUT, *GROUPS))
    return "\n".join([PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER, *tables])


def _table(group: Group) -> str:
    rows = "".join(map(_row, group.options))
    heading = f"### {group.title}: {', '.join(group.verbs)}"
    return f"{heading}\n\n| Option | Label | Meaning |\n| --- | --- | --- |\n{rows}"


def _row(option: Option) -> str:
    value = option.placeholder.replace("|", "`, `") if option.type is not bool else ""
    notes = [option.help.replace("|", r"\|")]
    if option.default is not None:
        notes.append(f"Default: `{option.default}`.")
    if option.verbs:
        notes.append(f"Only in {', '.join(option.verbs)}.")
    for choice, values in option.only_with.items():
        notes.append(f"With {choice} {' or '.join(values)}.")
    return f"| `{f'{option.flag} {value}'.strip()}` | {option.label} | {' '.join(notes)} |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
