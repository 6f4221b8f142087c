import shlex
from pathlib import Path

import pytest

import hamfit as hf

NOISY = ("--width", 0.1, "--noise", 0.003, "--points", 100)


def test_a_model_file_simulates_and_fits(hamfit):
    Path("true.toml").write_text("n_sites = 1\nspin = 1\nD = 5\nE = 1\n")
    Path("free.toml").write_text('spin = 1\nD = "free"\nE = "free"\n')
    assert hamfit("simulate", "--model", "true.toml", *NOISY, "--out", "atom.csv").status == 0
    ran = hamfit("fit", "atom.csv", "--model", "free.toml", "--out", "out")
    assert ran.status == 0
    result = hf.load("out")
    assert (result["D"].value, result["E"].value) == pytest.approx((5, 1), abs=0.05)
    for name in "DE":
        assert str(result[name]) in ran.out
        assert str(result[name]) in Path("out/report.html").read_text()
        assert f"\n{name},1,,{result[name].value[0]}," in Path("out/parameters.csv").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate", "either --couplings"),
        ("simulate --model free.toml", "J is Free"),
        ("simulate --model absent.toml", "Cannot read absent.toml"),
        ("fit chain.csv --model free.toml", "3 sites and the data have 4"),
        ("fit chain.csv --model free.toml --bonds uniform", "drop --bonds"),
        ("fit chain.csv --field 1,2", "--field takes"),
        ("joint chain.csv", "2 to 30 measurements"),
        ("joint chain.csv absent.csv", "absent.csv"),
        ("joint chain.csv chain.csv --covers a-b", "--covers takes"),
    ],
)
def test_mistakes_are_named(hamfit, chain, words, message):
    Path("free.toml").write_text("n_sites = 3\n")
    ran = hamfit(*words.split())
    assert ran.status == 2
    assert message in ran.err


def test_compare_writes_a_result_that_loads(hamfit, chain):
    ran = hamfit("compare", chain, "--json", "--out", "out")
    (printed,) = ran.objects
    assert (ran.status, printed["best"]) == (0, "bond by bond")
    assert hf.load("out").to_dict() == printed
    assert {"models.csv", "models.png", "couplings.csv"} <= {x.name for x in Path("out").iterdir()}


def test_joint_writes_a_result_that_loads(hamfit, chain):
    hamfit("simulate", "--couplings", 41, "--width", 1, "--noise", 0.001, "--out", "a pair.csv")
    words = ["joint", "a pair.csv", "chain.csv", "--covers", "2-3", "--covers", "1-4"]
    ran = hamfit(*words, "--json", "--out", "out")
    (printed,) = ran.objects
    assert ran.status == 0
    assert printed["couplings_mev"] == pytest.approx([36, 41, 38], abs=0.5)
    assert printed["settings"]["command"] == shlex.join(["hamfit", *words])
    assert hf.load("out").to_dict() == printed
    assert {"gaps.csv", "gaps.png", "spectra_2.csv"} <= {x.name for x in Path("out").iterdir()}
