"""The verb `inspect`."""

from collections.abc import Sequence

from hamfit.core.errors import HamfitError
from hamfit.core.inspection import MAX_LISTED_SITES, Inspection
from hamfit.core.spectra import Spectra
from hamfit.formats.spectra.fields import spelt


def inspect(data: Spectra | Sequence[Spectra]) -> Inspection:
    """Describe spectra: the sites, the bias axis, the channel and what the reader chose.

    Of the list that `read_by_field` gives, each is described, and the first is kept and drawn.
    """
    every = data if isinstance(data, Sequence) else [data]
    if not every or not all(isinstance(each, Spectra) for each in every):
        raise HamfitError("inspect takes Spectra, from hamfit.read.")
    first, *others = every
    lines = [_described(first)]
    if others:
        lines[0] = f"There are {len(every)} fields. Shown is {spelt(first.field or 0)}: {lines[0]}"
    for each in others:
        order = "; ".join(each.site_labels[:MAX_LISTED_SITES])
        lines.append(f"At {spelt(each.field or 0)}: {_described(each, first.notes)}")
        lines += [f"In order: {order}."] * (each.n_sites > 1)
    warnings = tuple(dict.fromkeys(text for each in every for text in each.warnings))
    return Inspection(
        status="ok", message=" ".join(lines), source=first.source, warnings=warnings, data=first
    )


def _described(data: Spectra, said: Sequence[str] = ()) -> str:
    extent = (
        f"{data.n_sites} site{'s' * (data.n_sites != 1)}, {data.bias.size} points from "
        f"{data.bias[0]:.4g} to {data.bias[-1]:.4g} mV, channel {data.channel}."
    )
    return " ".join([extent, *(note for note in data.notes if note not in said)])
