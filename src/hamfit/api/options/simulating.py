"""The options of a simulated measurement."""

from hamfit.api.options import lists
from hamfit.api.options.spin_fit import SOLVER
from hamfit.core.options import Group, Option

CHAIN = Group(
    "Chain",
    ("simulate",),
    Option(
        "couplings",
        lists.numbers,
        "Couplings",
        "J of each bond in meV, for a chain of spins 1/2: 36,41,38.",
        unit="meV",
        metavar="LIST",
    ),
)

INSTRUMENT = Group(
    "Instrument",
    ("simulate",),
    Option("temperature", float, "Temperature", "Of the sample and the tip.", unit="K", default=0),
    Option(
        "width", float, "Width", "The Lorentzian half-width of each level.", unit="meV", default=0
    ),
    Option(
        "modulation",
        float,
        "Modulation",
        "The lock-in's peak amplitude, not its RMS.",
        unit="mV",
        default=0,
    ),
    Option(
        "kondo",
        float,
        "Kondo coupling",
        "Third-order tunnelling: Kondo peaks and overshoots if above 0.",
        metavar="JRHO",
        default=0,
    ),
    Option(
        "scattering",
        float,
        "Potential scattering",
        "U, which with `kondo` makes the polarities differ.",
        metavar="U",
        default=0,
    ),
    Option(
        "polarisation",
        float,
        "Tip polarisation",
        "From -1 to 1, along the field.",
        metavar="P",
        default=0,
    ),
    Option(
        "pumping",
        float,
        "Pumping",
        "The tip's conductance over the sample's to itself.",
        metavar="RATIO",
        default=0,
    ),
    Option("tip_gap", float, "Tip gap", "A superconducting tip's.", unit="meV", default=0),
    Option("sample_gap", float, "Sample gap", "A superconducting sample's.", unit="meV", default=0),
    Option(
        "dynes", float, "Dynes broadening", "Of both gaps.", unit="meV", default=0.02, advanced=True
    ),
    Option(
        "weights",
        lists.numbers,
        "Weights",
        "Each site's share, for one summed spectrum: 2,1.",
        metavar="LIST",
        advanced=True,
    ),
    Option(
        "noise",
        float,
        "Noise",
        "White noise; a spin 1/2's steps add up to 0.25.",
        metavar="SIGMA",
        default=0,
    ),
    Option("seed", int, "Seed", "Of the noise.", least=0, default=0, advanced=True),
)
"""The keywords of `STM`."""

SWEEP = Group(
    "Sweep",
    ("simulate",),
    Option(
        "max_bias",
        float,
        "Largest bias",
        "By default past the main steps. The bias starts at 0, unless the polarities differ.",
        unit="mV",
    ),
    Option("points", int, "Points", "Bias points per site.", least=2, most=100_000, default=201),
)

SOLVING = Group("Solving", ("simulate",), SOLVER)
"""The keywords of `simulate`."""
