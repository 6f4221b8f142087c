"""The report that every kind of result shares: verdict, sections, and how to repeat it."""

from base64 import b64encode
from string import printable
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hamfit.core.results import Result
from hamfit.report.content import Content, Plot, describe
from hamfit.report.figure_files import figure_files
from hamfit.report.sketch import Image, Panel, Scale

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
    figures = figure_files(content.plots)
    texts = {**content.texts, "report.html": _page(result, content, figures)}
    return figures | {name: text.encode(errors="replace") for name, text in texts.items()}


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
    files = figure_files(plots, with_pdf=False)
    images = [b64encode(files[f"{plot.name}.png"]).decode() for plot in plots]
    return TEMPLATES.get_template("notebook.html").render(
        text=repr(result), figures=zip(plots, images, strict=True)
    )


def warm_up() -> None:
    """Load what the first report would otherwise wait for: backends, fonts and the template."""
    panel = Panel(
        Scale(), Scale(), 0.2, title=printable[:94], image=Image(np.eye(2), "viridis", (0, 1))
    )
    panel.dots(0, 0, "black")
    figure_files([Plot("blank", lambda: [[panel]])])
    TEMPLATES.get_template("report.html")
