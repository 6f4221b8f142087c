import shutil
from pathlib import Path

STORED = Path(__file__).parents[1] / "api" / "format_1"


def test_an_old_result_is_drawn_again_and_edited_figures_are_kept(hamfit):
    shutil.copy(STORED / "spin_fit.json", "old.json")
    assert hamfit("figures", "old.json", "--format", "svg", "--width", "86mm").status == 0
    levels = Path("figures/levels.svg")
    assert ">Energy (meV)<" in levels.read_text("utf-8")
    assert "hamfit 0.1.0" in Path("figures/methods.tex").read_text("utf-8")
    levels.write_text("edited")
    assert "--force" in hamfit("figures", "old.json", "--format", "svg").err
    assert levels.read_text() == "edited"
    assert "--width" in hamfit("figures", "old.json", "--width", "3.4").err
