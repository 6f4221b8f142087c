"""The report of a comparison of spin models."""

from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from hamfit.report import spin_fit
from hamfit.report.content import Content, Plot, Section
from hamfit.report.style import ACCENT, MUTED, add_axes, label_axes, new_figure
from hamfit.spins.comparison import ModelComparison


def describe(result: ModelComparison) -> Content:
    best, overview = spin_fit.describe(result.fits[result.best]), result.overview()
    text = (
        "The probabilities assume that one of these models is right and that each was as likely "
        "beforehand. They allow for the noise and for what no model describes, and a model pays "
        "for every parameter that the data do not need."
    )
    plot = Plot("models", partial(_draw, result), "The probability of each model.")
    table = {heading[0].upper() + heading[1:]: cells for heading, cells in overview.items()}
    sections = [replace(x, title=f"{x.title}: {result.best}") for x in best.sections[:-1]]
    return Content(
        f"{best.title}: which model?",
        {"Best model" if result.status == "ok" else "Least bad model": result.best} | best.headline,
        [Section("Models", text, [plot], table), *sections, best.sections[-1]],
    )


def _draw(result: ModelComparison) -> Figure:
    overview = result.overview()
    names, height = overview["model"], 0.28 * len(result.fits)
    figure = new_figure(height + 0.6)
    axes = add_axes(figure, 2.4, 0.45, 4.0, height)
    rows, chances = range(0, -len(names), -1), [result.probabilities[name] for name in names]
    axes.barh(rows, chances, 0.6, color=[ACCENT if x == result.best else MUTED for x in names])
    for row, chance, text in zip(rows, chances, overview["probability"], strict=True):
        axes.text(chance + 0.01, row, text, va="center", size=7.5)
    axes.set_yticks(rows, names)
    axes.set_xlim(0, 1)
    label_axes(axes, x="Probability")
    return figure
