import shutil
import sys
from contextlib import closing

from hamfit.runtime import rendering
from hamfit.runtime.storage import render
from tests.report.made_up import spin_fit


def test_the_second_process_draws_the_same_files(monkeypatch):
    monkeypatch.setattr(rendering, "_cores", lambda: 2)
    expected = render(spin_fit())
    monkeypatch.setattr("hamfit.report.frame.report_files", None)
    with closing(rendering.Renderer()) as renderer:
        assert renderer.render(spin_fit()) == expected


def test_the_report_is_drawn_here_if_the_second_process_dies(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with closing(rendering.Renderer()) as renderer:
        assert "report.html" in renderer.render(spin_fit())
