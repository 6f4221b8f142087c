"""Figures as the bytes of PNG, PDF and SVG files. None holds a date, so reruns give the same."""

import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from hamfit.core.arrays import Array
from hamfit.report.content import Plot
from hamfit.report.flat import flat_figure
from hamfit.report.style import DPI, STYLE

_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def figure_files(plots: Iterable[Plot], *, with_pdf: bool = True) -> dict[str, bytes]:
    """Those of a report. Compressing a PNG frees the interpreter, so a thread does it meanwhile."""
    files, pictures = {}, {}
    with style.context(STYLE, after_reset=True), ThreadPoolExecutor(1) as compressor:
        for plot in plots:
            figure = flat_figure(plot.draw())
            (canvas := FigureCanvasAgg(figure)).draw()
            pictures[f"{plot.name}.png"] = compressor.submit(_png, np.asarray(canvas.buffer_rgba()))
            if with_pdf:
                files[f"{plot.name}.pdf"] = saved(figure, "pdf")
    return files | {name: picture.result() for name, picture in pictures.items()}


def saved(figure: Figure, kind: str, dpi: float = DPI) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return file.getvalue()


def _png(pixels: Array) -> bytes:
    picture = Image.fromarray(pixels).convert("RGB")
    picture.save(file := io.BytesIO(), "png", compress_level=1, dpi=(DPI, DPI))
    return file.getvalue()
