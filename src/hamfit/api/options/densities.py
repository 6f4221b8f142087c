"""How densities and frames are read: the keywords of `read_density`."""

from pathlib import Path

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
        "The column or array with the values, the group with the frames, or a cube's orbital.",
        metavar="NAME",
        advanced=True,
    ),
)

CAMERA = Group(
    "Camera frames",
    ("potential",),
    Option(
        "light",
        Path,
        "Light frames",
        "The probe without atoms. With several, fringes are removed.",
        metavar="FILE",
        repeated=True,
    ),
    Option("dark", Path, "Dark frames", "The camera without light.", metavar="FILE", repeated=True),
    Option(
        "saturation",
        float,
        "Saturation intensity",
        "I_sat, in counts per pixel. By default the probe is taken to be weak.",
        unit="counts",
    ),
    Option(
        "region",
        str,
        "Region",
        "The columns and rows to keep, from 0: 200:500,100:400. By default the cloud is found.",
        metavar="X0:X1,Y0:Y1",
        advanced=True,
    ),
    Option(
        "frames",
        str,
        "Order of a stack",
        "Such as atoms,light,light,dark; skip leaves one out. By default it is found.",
        metavar="ORDER",
        advanced=True,
    ),
    Option("average", bool, "Average the shots", "Recentre the files' clouds, and fit their mean."),
)
