import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import psutil
import pytest
import xarray

from hamfit.api.datasets import generate, load_recipe
from hamfit.core.errors import HamfitError
from hamfit.networks.datasets import store
from hamfit.networks.datasets.recipe import TrainingRecipe

WORKER = "hamfit.runtime.worker"
STORED = Path(__file__).parents[1] / "networks" / "version1" / "set.nc"
RECIPE = TrainingRecipe.from_dict(
    {"chains": {"count": 24, "sites": [2, 3, 4, 5, 6, 7], "J": [30, 45], "weak_links": 0.3}}
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return generate(RECIPE, tmp_path_factory.mktemp("set") / "set.nc", jobs=1)


def assert_same(first, second):
    xarray.testing.assert_identical(xarray.load_dataset(first), xarray.load_dataset(second))


def stop_halfway(stage, fraction):
    if fraction >= 0.5:
        raise KeyboardInterrupt


def test_xarray_opens_the_set(whole):
    chains = xarray.load_dataset(whole)
    assert chains.didv.dims == ("chain", "site", "bias")
    assert list(chains.didv.notnull().all("bias").sum("site")) == list(chains.n_sites)
    dimer = chains.isel(chain=0)
    assert float(dimer.energies[0]) == pytest.approx(float(dimer.couplings.sel(bond=1)))
    assert list(whole.parent.iterdir()) == [whole]


def test_a_stopped_run_leaves_no_set_and_computes_only_the_rest(whole, tmp_path, monkeypatch):
    out = tmp_path / "set.nc"
    with pytest.raises(KeyboardInterrupt):
        generate(RECIPE, out, jobs=1, progress=stop_halfway)
    assert not out.exists()
    with pytest.raises(HamfitError, match="another recipe"):
        generate(RECIPE, out, seed=1, jobs=1)
    flipped, foreign, sound = sorted(tmp_path.glob("*/*.piece"))
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    foreign.write_bytes(sound.read_bytes())

    starts, compute = [], store.compute
    monkeypatch.setattr(store, "compute", lambda r, x: starts.append(x.start) or compute(r, x))
    assert_same(generate(RECIPE, out, jobs=1), whole)
    assert starts == [0, 4, 12, 16, 20]


def test_two_workers_give_the_same_set_even_if_one_is_killed(tmp_path):
    recipe = TrainingRecipe.from_dict({"chains": {"count": 160, "sites": [8] * 40, "J": [30, 45]}})
    killed = []

    def kill_once(stage, fraction):
        if fraction and not killed:
            killed.append(next(x.pid for x in psutil.Process().children() if WORKER in x.cmdline()))
            os.kill(killed[0], signal.SIGKILL)

    shared = generate(recipe, tmp_path / "two.nc", jobs=2, progress=kill_once)
    assert killed
    assert_same(shared, generate(recipe, tmp_path / "one.nc", jobs=1))


def test_another_file_is_replaced_only_by_force(whole, tmp_path):
    assert generate(RECIPE, whole, progress=stop_halfway) == whole
    with pytest.raises(HamfitError, match="`force`"):
        generate(RECIPE, whole, seed=1)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(HamfitError, match="`force`"):
        generate(RECIPE, tmp_path / "notes")
    assert_same(generate(RECIPE, tmp_path / "notes", force=True, jobs=1), whole)


def run_apart(*words, before=""):
    code = f"{before}\nfrom hamfit.cli import main; main()"
    command = [sys.executable, "-c", code, "generate", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, [x for x in done.stderr.splitlines() if not x.endswith("%)")]


def test_a_second_run_to_the_same_file_is_refused(whole, tmp_path):
    out, rivals = tmp_path / "set.nc", []

    def start_another(stage, fraction):
        if fraction and not rivals:
            rivals.append(run_apart("lab", "--count", 8, "--out", out, "--force"))

    assert_same(generate(RECIPE, out, jobs=1, progress=start_another), whole)
    ((status, (line,)),) = rivals
    assert (status, "Another run is writing" in line) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_disk_that_fills_at_the_end_gets_one_line_and_keeps_the_pieces(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    words = "lab", "--count", 16, "--jobs", 1, "--out", tmp_path / "set.nc"
    status, (line,) = run_apart(*words, before=limit)
    assert (status, "make room" in line) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["set.nc.unfinished"]
    assert len(list(tmp_path.glob("*/*.piece"))) == 4


def test_force_never_overwrites_the_recipe(tmp_path):
    recipe = tmp_path / "own.toml"
    recipe.write_text(text := "[[chains]]\ncount = 1\nsites = 2\nJ = 30")
    with pytest.raises(HamfitError, match="is an input"):
        generate(recipe, recipe, force=True)
    assert recipe.read_text() == text


def test_a_long_set_is_announced_and_an_impossible_one_refused(tmp_path, monkeypatch):
    def attempt(count, free_bytes):
        def listen(stage, fraction):
            raise HamfitError(stage)

        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free_bytes))
        recipe = TrainingRecipe.from_dict({"chains": {"count": count, "sites": 100, "J": [30, 45]}})
        with pytest.raises(HamfitError) as caught:
            generate(recipe, tmp_path / "set.nc", jobs=1, progress=listen)
        assert not list(tmp_path.iterdir())
        return str(caught.value)

    assert "2.3 TB of disk, and 100 GB is free" in attempt(10_000_000, 1e11)
    assert "on this machine" in attempt(10_000_000, 1e14)
    assert "will take about" in attempt(100, 1e11)


def test_a_model_reaches_the_solver(tmp_path):
    chains = {"count": 1, "sites": 2, "J": 18}
    recipe = TrainingRecipe.from_dict({"chains": chains, "model": {"spin": 1, "beta": 0.09}})
    (dimer,) = store.read(generate(recipe, tmp_path / "set.nc")).groups
    assert dimer.energies[0, 0] == pytest.approx(13.14)


def test_a_bad_set_is_refused_with_its_cause(whole, tmp_path):
    content, path = whole.read_bytes(), tmp_path / "bad.nc"

    def assert_refused(cause):
        with pytest.raises(HamfitError, match=f"bad.nc.*{cause}"):
            store.read(path)

    assert_refused("not a file")
    path.write_bytes(content[: len(content) // 2])
    assert_refused("cut short")
    path.write_text("site,bias_meV,didv\n")
    assert_refused("not a netCDF-4 file")
    h5py.File(path, "w").close()
    assert_refused("did not write")
    value = store.read(whole).groups[0].couplings[0].tobytes()
    path.write_bytes(content.replace(value, bytes(4)))
    assert_refused("damaged")
    path.write_bytes(content)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    assert_refused("newer hamfit")


def test_a_set_of_format_version_1_still_opens():
    chains = store.read(STORED)
    assert chains.recipe == load_recipe(STORED.with_name("recipe.toml"))
    dimers, trimers = chains.groups
    assert dimers.energies[:, 0] == pytest.approx(dimers.couplings[:, 0])
    assert trimers.weights.sum(axis=2) == pytest.approx(np.full((len(trimers), 3), 0.25))
