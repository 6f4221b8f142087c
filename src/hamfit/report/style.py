"""The look of every figure.

Axes are placed by hand: a layout engine measures every label, which doubles the drawing time.
Labels use Unicode, not mathtext, so that users' text stays text.
"""

from typing import Any

WIDTH = 7.0
"""In inches: the two columns of a journal page."""
DPI = 160

INK = "#1c2430"
MUTED = "#7b8594"
RULE = "#d9dde3"
DATA = "#4b5563"
MODEL = "#d1491f"
ACCENT = "#1f64b4"
SERIES = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6b4c9a", "#7b8594")
"""For curves that stand side by side."""
MEASURED: dict[str, Any] = {"color": "#a3abb7", "lw": 1.8}
"""A measured curve under its model: wide enough to show on both sides of it."""

STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    # A fixed height spares Matplotlib from measuring the ticks to place the title.
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "text.parse_math": False,
    "pdf.compression": 1,
}
# Journals ask for text that stays text, and refuse the Type 3 fonts that are quicker to embed.
JOURNAL_STYLE = STYLE | {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "hamfit"}


def three_digits(value: float) -> str:
    """Three significant digits, trailing zeros included."""
    return (f"{value:#.3g}" if abs(value) < 99.95 else f"{value:.0f}").replace("-", "−")
