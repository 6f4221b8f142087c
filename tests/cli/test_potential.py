import json
import subprocess
import sys

import numpy as np
import pytest

import hamfit as hf
from benchmarks import potentials_systems as systems
from benchmarks.potentials_traps import NAMED, X, score
from hamfit.api.recipes.densities import DensityRecipe


def test_example_is_saved_and_loaded(hamfit, tmp_path):
    assert hamfit("potential", "--example", "--out", tmp_path).status == 0
    assert "up to a constant" in (tmp_path / "report.html").read_text()
    result = hf.load(tmp_path)
    truth = NAMED["double well"].potential(result.x)
    assert score(result.potential, result.error, truth, result.data.values)[0] < 0.04
    assert result.model.potential(result.x) == pytest.approx(result.potential)
    stored = json.loads((tmp_path / "result.json").read_text())
    del stored["files"]
    assert result.to_dict() == stored
    assert result.to_xarray()["potential"].dims == ("x",)


def test_one_bad_file_does_not_stop_the_rest(hamfit, tmp_path):
    np.savez(tmp_path / "flat.npz", x=X, density=np.ones(len(X)))
    done = hamfit("potential", tmp_path / "flat.npz", DensityRecipe.example, "--json", "--jobs", 1)
    flat, good = done.objects
    assert (done.status, flat["status"], good["status"]) == (2, "error", "ok")
    assert len(good["x"]) == len(good["potential"]) == len(good["error"]) == len(good["reliable"])
    assert "assumed" in good["message"]


def test_thermal_cloud(hamfit, tmp_path):
    x, density = systems.thermal_cloud()
    np.savez(path := tmp_path / "cloud.npz", x_um=x, density=systems.noisy(density, 0.01))
    assert "--regime" in hamfit("potential", path, "--json").objects[0]["message"]
    options = "--mass", "Rb87", "--temperature", "100nK", "--json"
    assert "goes with --regime thermal" in hamfit("potential", path, *options).out
    found = hamfit("potential", path, "--regime", "thermal", *options).objects[0]
    assert found["parameters"]["trap_frequency"]["value"] == pytest.approx(100, rel=0.02)


def test_kohn_sham_with_an_external_file(hamfit, tmp_path):
    r, density, xc = systems.hookes_atom()
    for name, values in {"density": density, "v": r**2 / 8}.items():
        np.savetxt(tmp_path / f"{name}.csv", np.c_[r, values], "%.12g", ",", header=f"r,{name}")
    options = "--electrons", 2, "--external", tmp_path / "v.csv", "--out", tmp_path / "out"
    found = hamfit("potential", tmp_path / "density.csv", "--json", *options).objects[0]
    assert found["xc_potential"][:150] == pytest.approx(xc[:150], abs=0.01)
    assert hf.load(tmp_path / "out").model.regime.count == 2


@pytest.mark.parametrize("kind", ["psi", "soliton", "wigner", "cube"])
def test_every_kind_of_file_gets_a_report(hamfit, tmp_path, kind):
    t = np.linspace(0, 1, 21)
    if kind == "psi":
        arrays = {"x": X, "psi": NAMED["bump, state 2"].psi}
    elif kind == "soliton":
        psi = 2 / np.cosh(np.sqrt(2) * (X - t[:, None])) * np.exp(1j * (X + t[:, None] / 2))
        arrays = {"x": X, "t": t, "psi": psi}
    elif kind == "wigner":
        x, p, values, _ = systems.wigner_function(systems.anharmonic, t)
        arrays = {"x": x, "p": p, "t": t, "wigner": values}
    else:
        x, density, _ = systems.cube(28)
        arrays = {"x": x, "y": x, "z": x, "density": density}
    np.savez(tmp_path / "data.npz", **arrays)
    done = hamfit("potential", tmp_path / "data.npz", "--out", tmp_path / "out")
    assert done.status == 0, done.err
    assert {"potential.png", "data.png", "potential.csv"} <= {
        f.name for f in (tmp_path / "out").iterdir()
    }
    assert hf.load(tmp_path / "out").data.values.size == max(a.size for a in arrays.values())


def test_measured_data_need_no_jax():
    script = (
        f"import sys, hamfit as hf; hf.fit(hf.read_density({str(DensityRecipe.example)!r}));"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_papers_experiments(hamfit, tmp_path):
    done = hamfit("qpnn", "soliton", "hydrogen-2p", "--out", tmp_path)
    assert done.status == 0
    assert "Hydrogen 2p" in done.out
    assert hf.load(tmp_path).outcomes[0].rmse() < 1e-4
    assert (tmp_path / "potentials.png").exists()


def test_a_failure_has_the_keys_that_scripts_read(hamfit):
    (failure,) = hamfit("potential", "absent.csv", "--json").objects
    assert [failure[key] for key in ("x", "potential", "error", "reliable")] == [None] * 4
