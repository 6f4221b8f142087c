"""The report that every kind of result shares: verdict, sections, and how to repeat it."""

import io
from base64 import b64encode
from importlib import import_module
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hamfit.core.results import Result
from hamfit.report.content import Content, Plot

TEMPLATES = Environment(
    loader=PackageLoader("hamfit.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report_files(result: Result) -> dict[str, bytes]:
    """report.html, and every figure as PNG and PDF."""
    content = describe(result)
    files: dict[str, bytes] = {}
    for section in content.sections:
        for plot in section.plots:
            files |= figure_files(plot)
    return files | {"report.html": page(result, content, files).encode(errors="replace")}


def describe(result: Result) -> Content:
    if result.kind == Result.kind:
        return Content("No result", {}, ())
    return import_module(f"hamfit.report.{result.kind}").describe(result)


def figure_files(plot: Plot) -> dict[str, bytes]:
    from matplotlib import style

    from hamfit.report.style import STYLE

    png, pdf = io.BytesIO(), io.BytesIO()
    with style.context(STYLE, after_reset=True):
        figure = plot.draw()
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 1})
        # With no date in it, the same result gives the same file.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {f"{plot.name}.png": png.getvalue(), f"{plot.name}.pdf": pdf.getvalue()}


def page(result: Result, content: Content, figures: dict[str, bytes]) -> str:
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
    plots = [plot for section in describe(result).sections for plot in section.plots]
    images = [b64encode(figure_files(plot)[f"{plot.name}.png"]).decode() for plot in plots]
    return TEMPLATES.get_template("notebook.html").render(
        text=repr(result), figures=zip(plots, images, strict=True)
    )


def warm_up() -> None:
    """Load what the first report would otherwise wait for: backends, fonts and the template."""
    from hamfit.report.style import new_figure

    def draw() -> Any:
        figure = new_figure(0.2)
        figure.text(0, 0, "Bias (mV)")
        return figure

    figure_files(Plot("blank", draw))
    TEMPLATES.get_template("report.html")
