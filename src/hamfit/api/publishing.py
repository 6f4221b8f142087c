"""From results to a paper: figures, the methods text, and statistics of many chains."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hamfit.core.arguments import as_path, is_number, wrong
from hamfit.core.errors import HamfitError
from hamfit.core.files import output_file, writing
from hamfit.core.results import Result
from hamfit.report.content import describe
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.pooling import Pooled, fitted_couplings, pooled
from hamfit.spins.result import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTHS = {"column": 86.0, "page": 178.0}
"""In mm."""
FORMATS = ("pdf", "svg", "png")
_LEAST_WIDTH, _MOST_WIDTH, _PRINT_DPI = 70, 400, 600


def figures(result: Result, width: float | str = "page") -> dict[str, "Figure"]:
    """The figures of the result's report, by name, as Matplotlib figures to change and save.

    `width` is in mm, or "column" for 86 or "page" for 178. Figures of spectra and spins are laid
    out anew, with text of the same size at any width. Those of potentials are scaled.

        figure = hamfit.figures(result, "column")["couplings"]
        figure.savefig("couplings.svg")
    """
    from matplotlib import style

    from hamfit.report.editable import editable_figure
    from hamfit.report.style import JOURNAL_STYLE

    size = WIDTHS.get(width) if isinstance(width, str) else width
    if size is None or not is_number(size) or not _LEAST_WIDTH <= size <= _MOST_WIDTH:
        raise wrong("`width`", width, f"column, page, or {_LEAST_WIDTH} to {_MOST_WIDTH} mm")
    with style.context(JOURNAL_STYLE, after_reset=True):
        plots = describe(_checked(result)).plots
        return {plot.name: editable_figure(plot.draw(), size / 25.4) for plot in plots}


def save_figures(
    result: Result,
    folder: str | os.PathLike[str],
    *,
    width: float | str = "column",
    formats: str | Iterable[str] = ("pdf", "svg"),
    force: bool = False,
) -> list[Path]:
    """Write the `figures`, and a spin fit's methods.txt and methods.tex. Returns the files.

    `formats` are among pdf, svg and png. Their text stays text, and a PNG has 600 dpi. Files that
    are there already are replaced only with `force`.
    """
    from matplotlib import style

    from hamfit.report.figure_files import saved
    from hamfit.report.style import JOURNAL_STYLE

    folder, kinds = as_path("folder", folder), [formats] if isinstance(formats, str) else [*formats]
    if not kinds or not all(kind in FORMATS for kind in kinds):
        raise wrong("`formats`", formats, f"some of {', '.join(FORMATS)}")
    drawn = figures(result, width)
    if not drawn:
        raise HamfitError("This result has no figures.")
    with style.context(JOURNAL_STYLE, after_reset=True):
        files = {
            f"{k}.{kind}": saved(x, kind, _PRINT_DPI) for k, x in drawn.items() for kind in kinds
        }
    files |= {name: text.encode(errors="replace") for name, text in describe(result).texts.items()}
    with writing(folder), ExitStack() as stack:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            stack.enter_context(output_file(folder / name, force=force)).write_bytes(content)
    return [folder / name for name in files]


def methods(result: Result, *, latex: bool = False) -> str:
    """A methods paragraph, a table of the parameters and the references, for a spin fit.

    It states the model, what was fitted with it, the assumptions and the version. Read it against
    your experiment before you use it.
    """
    texts = describe(_checked(result)).texts
    if "methods.txt" not in texts:
        raise HamfitError("methods takes the result of fit, fit_jointly or compare, on spectra.")
    return texts["methods.tex" if latex else "methods.txt"]


def pool(results: Iterable[Result]) -> Pooled:
    """The mean and the true spread of J over many chains, from those fits that are `ok`.

    Fitted couplings scatter by their true spread and by their errors. The two are told apart by
    maximum likelihood, with each chain's whole covariance: J ~ N(mean, covariance + spread²).
    """
    chains = []
    for result in map(_checked, results if isinstance(results, Iterable) else [results]):
        fit = result.fits[result.best] if isinstance(result, ModelComparison) else result
        if result.status == "ok" and isinstance(fit, FittedModel):
            values, covariance = fitted_couplings(fit)
            if values.size and np.isfinite(values + covariance).all():
                chains.append((values, covariance))
    if len(chains) < 2:
        raise HamfitError(f"pool needs two or more fits of J that are ok, and got {len(chains)}.")
    return pooled(chains)


def _checked(result: Result) -> Result:
    if not isinstance(result, Result):
        raise wrong("The result", result, "a result, as from fit or load")
    return result
