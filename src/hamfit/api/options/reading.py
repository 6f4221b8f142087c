"""How spectra are read: the keywords of `read`."""

from pathlib import Path

from hamfit.api.options import lists
from hamfit.core.options import Group, Option

READING = Group(
    "How the files are read",
    ("fit", "inspect", "compare", "joint"),
    Option(
        "bias_unit",
        str,
        "Bias unit",
        "The bias unit, for a table that does not state it.",
        choices={"V": "V", "mV": "mV"},
        advanced=True,
    ),
    Option(
        "channel",
        str,
        "Channel",
        "The signal to use, in place of the reader's choice.",
        metavar="NAME",
        advanced=True,
    ),
    Option(
        "reference",
        Path,
        "Bare-surface reference",
        "A spectrum of the bare surface, to divide every site by.",
        metavar="FILE",
        advanced=True,
    ),
    Option(
        "sites",
        int,
        "Number of sites",
        "The number of sites, for a dense line or where sites are missing.",
        least=1,
        advanced=True,
    ),
    Option(
        "positions",
        lists.positions,
        "Site positions",
        "The sites in nm: 0,1.2,2.4 along a line, or x:y,x:y in a grid.",
        unit="nm",
        metavar="LIST",
        advanced=True,
    ),
    Option(
        "order",
        lists.site_numbers,
        "Order of the sites",
        "The sites as read, in the order wanted: 3,1,2. "
        "Sites not listed leave the chain, and 0 inserts an unmeasured one.",
        metavar="LIST",
        advanced=True,
    ),
)
