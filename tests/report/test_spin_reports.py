import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from hamfit.core.checks import Check
from hamfit.report.content import describe
from hamfit.report.frame import report_files
from hamfit.report.length_series import lined_up
from hamfit.report.levels import visible_steps
from hamfit.report.parts import parts_of
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.solvers.propagation import states_of
from tests.report.made_up import joint_fit, spin_fit

pytestmark = pytest.mark.filterwarnings("error")


def solved(model, **changes):
    return spin_fit(model, states=states_of(model), **changes)


def test_steps_are_marked_where_they_show():
    # The middle of a uniform trimer does not reach the doublet at J, only the quartet at 3J/2.
    end, middle, _ = visible_steps(solved(hf.Chain(3, J=30), lowest_bias=-35))
    np.testing.assert_allclose(end, [(-30, 1), (30, 1), (45, 2)])
    np.testing.assert_allclose(middle, [(45, 2)])


def test_a_foreign_peak_is_named_and_drawn_at_its_place():
    bias = np.linspace(0, 100, 150)
    data = hf.simulate(hf.Chain(4, [36, 41, 38]), hf.STM(bias, width=1.5, noise=0.001))
    peak = 0.04 * np.exp(-(((bias - 12) / 2.5) ** 2))
    result = hf.fit(replace(data, didv=data.didv + peak))
    np.testing.assert_allclose(parts_of(result, result.stm)["foreign"][0], peak, atol=0.008)
    assert "a non-magnetic step or peak" in hf.methods(result)
    legend = hf.figures(result)["parts"].axes[1].get_legend()
    assert "Non-magnetic step or peak" in [text.get_text() for text in legend.get_texts()]


def test_the_page_has_both_parts_of_each_error_the_checks_and_the_files():
    result = spin_fit(
        model_errors={"J": np.full(3, 0.4)},
        unnamed={"J2": hf.Estimate(0.0, 1.3, "meV")},
        checks=(Check("misfit", 0.012, 0.03, True),),
    )
    result = replace(result, data=replace(result.data, site_labels=("a", "b", "c", "end.dat")))
    page = report_files(result)["report.html"].decode()
    for text in "<td>0.30</td><td>0.40</td>", "J2 = 0 ± 1.3 meV", "misfit</td><td>0.012", "end.dat":
        assert text in page


def test_a_shared_coupling_is_drawn_once():
    result = spin_fit(hf.Chain(6, [30, 40, 30, 40, 30]), labels=("J 1-2, 3-4, …", "J 2-3, 4-5"))
    axes = hf.figures(replace(result, covariance=np.eye(2)))["couplings"].axes[1]
    assert list(axes.lines[0].get_ydata()) == [30, 40]
    assert [x.get_text() for x in axes.get_xticklabels()] == ["1–2, 3–4, …", "2–3, 4–5"]


def test_a_mirrored_piece_is_lined_up_bond_by_bond():
    whole, piece = spin_fit(), spin_fit(hf.Chain(3, [39.0, 42.0]))
    result = joint_fit(whole, [whole, piece], [(1, 2, 3, 4), (4, 3, 2)])
    lined = lined_up(replace(result, separate=(whole.couplings, piece.couplings)))
    np.testing.assert_equal(lined["2: 3 sites"][0], [np.nan, 42, 39])


def test_a_field_series_gets_one_waterfall_and_the_zeeman_lines():
    fits = [solved(hf.Chain(2, J=20, field=field)) for field in (0, 4, 8)]
    result = joint_fit(fits[0], fits, [(1, 2)] * 3)
    assert [plot.name for plot in describe(result).plots] == ["couplings", "fields", "zeeman"]
    fields, energies = hf.figures(result)["zeeman"].axes[0].lines[0].get_data()
    top = np.nanmax(fields)
    triplet = 20 + 2 * BOHR_MAGNETON * top * np.array([-1, 0, 1])
    np.testing.assert_allclose(energies[fields == top], [0, *triplet], atol=1e-9)


def test_figures_have_their_labels_inside_a_column():
    for figure in hf.figures(solved(hf.Chain(5, J=[30, 41, 38, 33])), "column").values():
        assert figure.get_figwidth() * 25.4 == pytest.approx(86)
        drawn = figure.get_tightbbox()
        assert (drawn.p0 > -0.02).all()
        assert (drawn.p1 < figure.get_size_inches() + 0.02).all()
        assert all(axes.get_xlabel() for axes in figure.axes if axes.axison)


def test_the_methods_state_the_model_the_version_and_the_verdict():
    model = hf.Chain(4, J=[36.0, 41.0, 38.0], J2=-2)
    result = spin_fit(
        model, status="unreliable", message=r"In a_1%.csv: \input{x} ∑", version="9.9"
    )
    plain, latex = hf.methods(result), hf.methods(result, latex=True)
    for text in "open chain of 4 spins 1/2", "hamfit 9.9", "arXiv:2606.29281", "unreliable":
        assert text in plain
        assert text in latex
    assert r"$J$ 1--2 & 36.00 $\pm$ 0.50" in latex
    assert r"$J_2$ & $-$2 meV (fixed)" in latex
    assert r"a\_1\%.csv: \textbackslash{}input\{x\} ?" in latex
    assert latex.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_the_methods_of_a_long_chain_compile_and_fit_their_pages(tmp_path):
    model = hf.Chain(100, J=np.linspace(30, 40, 99), J2=-2, field=3)
    methods = hf.methods(spin_fit(model, status="unreliable", message="þ_é%µ<∑"), latex=True)
    page = rf"\documentclass{{article}}\begin{{document}}{methods}\end{{document}}"
    (tmp_path / "paper.tex").write_text(page, "utf-8")
    words = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(words, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"too large" not in log
