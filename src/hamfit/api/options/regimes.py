"""What fills the trap, and how its picture is fitted."""

from pathlib import Path

from hamfit.core.options import Group, Option

CONDENSATE = {"regime": ("condensate",)}
QUANTUM_GASES = {"regime": ("condensate", "fermi", "bose")}
WARM_GASES = {"regime": ("thermal", "fermi", "bose")}
ELECTRONS = {"regime": ("electrons",)}

PARTICLE = Group(
    "Particle",
    ("potential",),
    Option(
        "regime",
        str,
        "Regime",
        "What fills the trap. Needed with lab units; otherwise one particle.",
        choices={
            "single": "One particle",
            "thermal": "Thermal cloud",
            "condensate": "Pure condensate",
            "fermi": "Fermi gas",
            "bose": "Bose gas at any temperature",
            "electrons": "Electrons (Kohn-Sham)",
        },
    ),
    Option("mass", str, "Mass", "Rb87, electron, 0.067me, 23u, or a bare number.", metavar="MASS"),
    Option(
        "energy_unit",
        str,
        "Energy unit",
        "nK, Hz, meV, hartree... for the result.",
        metavar="UNIT",
        advanced=True,
    ),
)
"""The keywords of `Particle`."""

REGIME = Group(
    "Regime",
    ("potential",),
    Option(
        "state",
        int,
        "State",
        "0 is the lowest. By default it is found.",
        least=0,
        only_with={"regime": ("single",)},
    ),
    Option(
        "temperature",
        str,
        "Temperature",
        "Such as 100nK, or kT with no units.",
        metavar="ENERGY",
        only_with=WARM_GASES,
        required=True,
    ),
    Option(
        "atoms",
        float,
        "Atoms",
        "Within the picture. A Bose gas counts both its parts.",
        only_with=QUANTUM_GASES,
        required=True,
    ),
    Option(
        "scattering_length",
        str,
        "Scattering length",
        "Such as 100a0.",
        metavar="LENGTH",
        only_with={"regime": ("condensate", "bose")},
    ),
    Option(
        "transverse_frequency",
        str,
        "Transverse frequency",
        "Along the directions integrated over: 200Hz.",
        metavar="ENERGY",
        only_with=QUANTUM_GASES,
    ),
    Option(
        "temperature_error",
        str,
        "Temperature's error",
        "Such as 5nK or 5%. It enters the band.",
        metavar="ERROR",
        only_with=WARM_GASES,
        advanced=True,
    ),
    Option(
        "atoms_error",
        str,
        "Atom number's error",
        "Such as 2e4 or 10%. It enters the band.",
        metavar="ERROR",
        only_with=QUANTUM_GASES,
        advanced=True,
    ),
    Option(
        "coupling",
        float,
        "Coupling g",
        "In the data's dimension, in place of a scattering length and a transverse frequency.",
        metavar="G",
        only_with=CONDENSATE,
        advanced=True,
    ),
    Option(
        "thomas_fermi",
        bool,
        "Thomas-Fermi",
        "Drop the kinetic energy.",
        only_with=CONDENSATE,
        advanced=True,
    ),
    Option(
        "electrons",
        int,
        "Electrons",
        "Invert for this many electrons, in atomic units.",
        only_with=ELECTRONS,
        required=True,
    ),
    Option(
        "nuclear_charge",
        float,
        "Nuclear charge",
        "Of a nucleus at the origin.",
        metavar="Z",
        only_with=ELECTRONS,
    ),
    Option(
        "external",
        Path,
        "External potential",
        "A table of position and value.",
        metavar="FILE",
        only_with=ELECTRONS,
    ),
    Option(
        "interaction",
        str,
        "Interaction",
        "coulomb in a sphere; exponential or soft-coulomb; none.",
        metavar="NAME",
        only_with=ELECTRONS,
    ),
    Option(
        "ionisation_energy",
        float,
        "Ionisation energy",
        "Fixes the potential's constant.",
        unit="hartree",
        only_with=ELECTRONS,
    ),
)
"""The keywords of the regimes' classes."""

IMAGING = Group(
    "Imaging",
    ("potential",),
    Option(
        "blur",
        str,
        "Blur",
        "Standard deviation of a Gaussian blur, or one per axis.",
        metavar="LENGTH",
        advanced=True,
    ),
    Option(
        "background",
        float,
        "Background",
        "The level with no cloud. By default, fitted.",
        metavar="VALUE",
        advanced=True,
    ),
    Option(
        "pixel_size_error",
        str,
        "Pixel size's error",
        "Such as 2%. It enters the band.",
        metavar="ERROR",
        advanced=True,
    ),
)
"""The keywords of `fit_potential`."""
