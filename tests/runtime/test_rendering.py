import shutil
import sys

from hamfit.runtime import rendering
from hamfit.runtime.storage import render
from tests.report.made_up import spin_fit


def test_the_second_process_draws_the_same_files(monkeypatch):
    monkeypatch.setattr(rendering, "_cores", lambda: 2)
    monkeypatch.setattr(rendering, "render", None)
    with rendering.renderer_on_standby() as render_there:
        assert render_there(spin_fit()) == render(spin_fit())


def test_the_report_is_drawn_here_if_the_second_process_dies(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with rendering.renderer_on_standby() as render_there:
        assert "report.html" in render_there(spin_fit())
