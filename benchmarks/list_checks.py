"""Write the manual's list of checks from the rules themselves."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import hamfit
from benchmarks.tables import markdown
from hamfit.core.checks import Rule
from hamfit.core.files import atomic_path

PAGE = Path(__file__).parents[1] / "docs" / "checks.md"
MARK = "<!-- From here on, written by: python -m benchmarks.list_checks -->\n"
HEADINGS = {"spins": "Spins", "networks": "Networks", "particles": "Potentials"}


def rules():
    """Every rule, by the heading that it stands under."""
    root, found = Path(hamfit.__file__).parent, {heading: {} for heading in HEADINGS.values()}
    for file in sorted(root.rglob("*.py")):
        if re.search(r"^@rule\(", file.read_text("utf-8"), re.MULTILINE):
            parts = file.relative_to(root).with_suffix("").parts
            module = import_module(".".join(["hamfit", *parts]))
            heading = next(HEADINGS[part] for part in parts if part in HEADINGS)
            own = (x for x in vars(module).values() if isinstance(x, Rule))
            found[heading] |= {x.code: x for x in own if x.measure.__module__ == module.__name__}
    return found


def page():
    text = PAGE.read_text("utf-8").partition(MARK)[0] + MARK
    for heading, own in rules().items():
        rows = [
            {
                "Code": f"`{code}`",
                "Statistic": " ".join(inspect.getdoc(rule.measure).split()).replace("|", "\\|"),
                "At most": f"{rule.threshold:.3g}",
            }
            for code, rule in sorted(own.items())
        ]
        text += f"\n## {heading}\n\n{markdown(rows)}"
    return text


if __name__ == "__main__":
    content = page()
    with atomic_path(PAGE) as path:
        path.write_text(content, "utf-8")
