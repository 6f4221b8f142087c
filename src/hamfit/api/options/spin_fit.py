"""The options of `fit`, `compare` and `fit_jointly`, and those that make their model."""

from pathlib import Path

from hamfit.api.options import lists
from hamfit.core.options import Group, Option

SOLVER = Option(
    "solver",
    str,
    "Solver",
    "Exact, or matrix product states; auto chooses by the size of the chain.",
    choices={"auto": "By the chain's size", "exact": "Exact", "mps": "Matrix product states"},
    default="auto",
    advanced=True,
)

GAPS = (
    Option(
        "tip_gap",
        float,
        "Tip's gap",
        "Of a superconducting tip. A fit finds it unasked.",
        unit="meV",
    ),
    Option("sample_gap", float, "Sample's gap", "Of a superconducting sample.", unit="meV"),
)

MODEL = Group(
    "Model",
    ("fit", "compare", "joint", "simulate"),
    Option(
        "bonds",
        str,
        "Exchange J",
        "A coupling for each bond, one for all, or two in turn.",
        choices={"free": "Bond by bond", "uniform": "Uniform", "alternating": "Alternating"},
        default="free",
        verbs=("fit", "joint"),
    ),
    Option(
        "model",
        Path,
        "Model",
        "A TOML file that describes the spins, bonds and terms.",
        metavar="FILE",
    ),
    Option(
        "field",
        lists.field_vector,
        "Field",
        "The field in tesla: along z, or as x,y,z.",
        unit="T",
        verbs=("fit", "compare", "simulate"),
    ),
)

SERIES = Group(
    "Each measurement",
    ("joint",),
    Option(
        "covers",
        lists.site_ranges,
        "Sites covered",
        "The whole chain's sites that a measurement holds, such as 3-6. Once for each. "
        "By default they are found.",
        metavar="SITES",
        repeated=True,
    ),
    Option(
        "fields",
        lists.field_vector,
        "Field",
        "In tesla: along z, or as x,y,z. Once for each measurement.",
        unit="T",
        repeated=True,
        spelling="--field",
    ),
)

FIT = Group(
    "Measurement and fit",
    ("fit", "compare", "joint"),
    Option("max_bias", float, "Bias window", "Fit up to this |bias|. By default, all.", unit="mV"),
    Option(
        "temperature",
        float,
        "Temperature",
        "By default the file's; with none, the width is fitted.",
        unit="K",
    ),
    Option(
        "modulation",
        float,
        "Modulation",
        "The lock-in's peak amplitude, which is 1.414 times the RMS.",
        unit="mV",
    ),
    Option(
        "skip_sites",
        lists.site_ranges,
        "Skipped sites",
        "Keep these sites in the chain but ignore their data: 2 or 2,5-7.",
        metavar="LIST",
        repeated=True,
        advanced=True,
        spelling="--skip-site",
    ),
    Option(
        "weights",
        lists.weights,
        "Weights of the sites",
        "Each site's share in one spectrum that sums over them, such as 2,1, or free.",
        metavar="LIST",
        advanced=True,
    ),
    *GAPS,
    Option(
        "without",
        str,
        "Effects switched off",
        "Leave this effect out of the measurement model, such as dip or pickup.",
        metavar="EFFECT",
        repeated=True,
        advanced=True,
    ),
    Option(
        "overshoot",
        str,
        "Overshoot",
        "The steps' overshoot and the Kondo peak: fitted shapes, or from theory.",
        choices={"empirical": "Fitted shapes", "third-order": "Third-order theory"},
        default="empirical",
        advanced=True,
    ),
    Option(
        "method",
        str,
        "Method",
        "Fit the spectra, or ask a trained network.",
        choices={"fit": "Fit", "network": "Network"},
        default="fit",
        advanced=True,
        verbs=("fit",),
    ),
    Option(
        "network",
        Path,
        "Network",
        "A network that hamfit train wrote.",
        metavar="FILE",
        advanced=True,
        verbs=("fit",),
    ),
    SOLVER,
)
