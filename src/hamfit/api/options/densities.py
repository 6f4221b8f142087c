"""How densities and frames are read: the keywords of `read_density`."""

from hamfit.core.options import Group, Option

READING = Group(
    "How the files are read",
    ("potential",),
    Option("pixel_size", str, "Pixel size", "Of an image, at the cloud: 2.5um.", metavar="LENGTH"),
    Option(
        "length_unit",
        str,
        "Length unit",
        "um, nm, bohr...; a heading like x_um also sets it.",
        metavar="UNIT",
        advanced=True,
    ),
    Option(
        "time_unit", str, "Time unit", "ms, us, ps... of frames.", metavar="UNIT", advanced=True
    ),
    Option(
        "column",
        str,
        "Column",
        "The column or array that holds the values.",
        metavar="NAME",
        advanced=True,
    ),
)
