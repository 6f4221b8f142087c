"""The options of `plan`."""

from dataclasses import replace

from hamfit.api.options.simulating import INSTRUMENT, SWEEP
from hamfit.api.options.spin_fit import MODEL
from hamfit.core.options import Group, Option

LIMITS = Group(
    "The lab's limits",
    ("plan",),
    Option("max_field", float, "Largest field", "By default 5, or the largest so far.", unit="T"),
    Option(
        "field_axes",
        str,
        "Axes of the field",
        "Those of x, y and z along which the magnet can point.",
        metavar="AXES",
        default="xyz",
    ),
    Option("max_bias", float, "Largest bias", "That the sample and the tip stand.", unit="mV"),
    Option("max_sites", int, "Most sites", "How many sites there is time for.", least=1),
    Option("min_temperature", float, "Lowest temperature", "To weigh a colder run.", unit="K"),
    Option("min_modulation", float, "Least modulation", "To weigh a sharper run.", unit="mV"),
)
"""The keywords of `plan`."""

BEFORE_MEASURING = Group(
    "Before anything is measured",
    ("plan",),
    replace(MODEL["model"], help="In place of RESULT: a TOML file that holds your guess."),
    *(INSTRUMENT[name] for name in ("temperature", "width", "modulation", "noise")),
    SWEEP["points"],
)
