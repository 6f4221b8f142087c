"""The report of the QPNN paper's experiments."""

from functools import partial

import numpy as np

from hamfit.papers.qpnn.result import Outcome, PaperRun
from hamfit.report.content import Content, Plot, Section
from hamfit.report.sketch import Panel, Scale, Sketch
from hamfit.report.style import ACCENT, MODEL, MUTED, RULE

_COLOURS = {"fast": ACCENT, "recipe": MODEL, "rk4": MUTED}
_COLUMNS, _HEIGHT, _WIDTH = 3, 1.15, 2.2


def describe(result: PaperRun) -> Content:
    text = (
        "RMSE is over the whole domain, with the constant set by the anchor. A stationary state "
        "fixes only V − E, so the energy follows from the anchor; its spread over the domain is "
        "what tests the network. The first-order box and the cut Moyal series miss their "
        "potentials because their equations are approximate, whatever the solver. H₂ is scored "
        "against the molecule's Hartree-Fock potential, away from the nuclei, and its miss is that "
        "of the STO-3G basis. Runge-Kutta has as many steps as the network has points."
    )
    key = (
        "Blue is the fast solver, red the paper's recipe where it was run, and dark grey "
        "Runge-Kutta. Two-dimensional cases are cut along their diagonal."
    )
    plots = [
        Plot("potentials", partial(_draw, result.outcomes, False), f"The truth is pale. {key}"),
        Plot("errors", partial(_draw, result.outcomes, True), "Distance from the truth, as log₁₀."),
    ]
    sections = [Section("Results", text, table=result.summary()), Section("Potentials", "", plots)]
    return Content(
        "The QPNN paper's experiments", {"Experiments": str(len(result.outcomes))}, sections
    )


def _draw(outcomes: tuple[Outcome, ...], errors: bool) -> Sketch:
    panels = []
    for outcome in outcomes:
        panels.append(panel := Panel(Scale(), Scale(), _HEIGHT, _WIDTH, outcome.title))
        cut = (np.arange(len(outcome.truth)),) * outcome.truth.ndim
        x, truth = outcome.axes[0], outcome.truth[cut]
        if not errors:
            panel.plot(x, truth, RULE, linewidth=4)
        for method, values in reversed(outcome.potentials.items()):
            shown = np.log10(np.abs(values[cut] - truth) + 1e-16) if errors else values[cut]
            panel.plot(x, shown, _COLOURS[method])
    return [panels[start : start + _COLUMNS] for start in range(0, len(panels), _COLUMNS)]
