"""The report that every kind of result shares: verdict, sections, and how to repeat it."""

import io
from base64 import b64encode
from importlib import import_module
from string import printable
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hamfit.core.results import Result
from hamfit.report.content import Content, Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = Environment(
    loader=PackageLoader("hamfit.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report_files(result: Result) -> dict[str, bytes]:
    """report.html, the texts, and every figure as PNG and PDF."""
    content = describe(result)
    figures = {name: x for plot in content.plots for name, x in figure_files(plot).items()}
    return figures | text_files(result, content, figures)


def describe(result: Result) -> Content:
    if result.kind == Result.kind:
        return Content("No result", {}, ())
    return import_module(f"hamfit.report.{result.kind}").describe(result)


def figure_files(plot: Plot) -> dict[str, bytes]:
    from matplotlib import style
    from matplotlib.figure import Figure

    from hamfit.report.flat import flat_figure
    from hamfit.report.style import STYLE

    with style.context(STYLE, after_reset=True):
        drawn = plot.draw()
        figure = drawn if isinstance(drawn, Figure) else flat_figure(drawn)
        return {f"{plot.name}.{kind}": saved(figure, kind) for kind in ("png", "pdf")}


def saved(figure: "Figure", kind: str, dpi: float | str = "figure") -> bytes:
    """With no date in it, so that the same result gives the same file."""
    options: dict[str, Any] = {
        "png": {"pil_kwargs": {"compress_level": 1}},
        "pdf": {"metadata": {"CreationDate": None}},
        "svg": {"metadata": {"Date": None}},
    }
    figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, **options[kind])
    return file.getvalue()


def text_files(result: Result, content: Content, figures: dict[str, bytes]) -> dict[str, bytes]:
    texts = {**content.texts, "report.html": _page(result, content, figures)}
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def _page(result: Result, content: Content, figures: dict[str, bytes]) -> str:
    settings = {
        name.replace("_", " "): _setting(value)
        for name, value in result.settings.items()
        if name != "command" and value not in (None, [], ())
    }
    return TEMPLATES.get_template("report.html").render(
        result=result,
        content=content,
        settings=settings,
        embedded=lambda plot: b64encode(figures[f"{plot.name}.png"]).decode(),
        rows=lambda table: zip(*table.values(), strict=True),
    )


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_setting(inner)}" for name, inner in value.items())
    return ", ".join(map(_setting, value)) if isinstance(value, list | tuple) else str(value)


def notebook_html(result: Result) -> str:
    """The result's text and figures, as a fragment that leaves the notebook's style alone."""
    plots = describe(result).plots
    images = [b64encode(figure_files(plot)[f"{plot.name}.png"]).decode() for plot in plots]
    return TEMPLATES.get_template("notebook.html").render(
        text=repr(result), figures=zip(plots, images, strict=True)
    )


def warm_up() -> None:
    """Load what the first report would otherwise wait for: backends, fonts and the template."""
    from hamfit.report.sketch import Image, Panel, Scale

    panel = Panel(
        Scale(), Scale(), 0.2, title=printable[:94], image=Image(np.eye(2), "viridis", (0, 1))
    )
    panel.dots(0, 0, "black")
    figure_files(Plot("blank", lambda: [[panel]]))
    TEMPLATES.get_template("report.html")
