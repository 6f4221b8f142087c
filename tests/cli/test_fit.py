import csv
import json
import pickle
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.wording import Wording


def test_a_fit_prints_its_answer_and_writes_its_folder(hamfit, chain):
    outcome = hamfit("fit", "chain.csv")
    assert outcome.status == 0
    assert outcome.out.startswith("chain.csv: ok.")
    assert "J 2-3" in outcome.out
    figures = {f"{n}.{kind}" for n in ("couplings", "maps", "sites") for kind in ("png", "pdf")}
    tables = {"couplings.csv", "correlations.csv", "spectra.csv"}
    names = {path.name for path in Path("chain-hamfit").iterdir()}
    assert names >= {"report.html", "result.json"} | figures | tables
    with Path("chain-hamfit/couplings.csv").open() as file:
        couplings = [float(row["coupling_meV"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(couplings, [36, 41, 38], atol=0.5)


def test_an_earlier_result_is_noticed_before_anything_is_read(hamfit):
    Path("out").mkdir()
    Path("out/result.json").write_text("earlier")
    outcome = hamfit("fit", "absent.csv", "--out", "out")
    assert outcome.status == 2
    assert "--force" in outcome.err
    assert Path("out/result.json").read_text() == "earlier"


def test_json_has_a_line_per_path_in_order_and_writes_nothing(hamfit, chain, tmp_path):
    outcome = hamfit("fit", "absent.csv", "chain.csv", "--json", "--jobs", 1)
    failed, fitted = outcome.objects
    assert outcome.status == 2
    assert (failed["source"], failed["status"]) == ("absent.csv", "error")
    assert {"format_version", "warnings", "message"} <= set(failed)
    assert failed["couplings_mev"] is failed["errors_mev"] is failed["gap_mev"] is None
    assert np.shape(fitted["data"]) == np.shape(fitted["model"]) == (4, len(fitted["bias_mv"]))
    assert len(fitted["couplings_mev"]) == len(fitted["errors_mev"]) == 3
    assert list(tmp_path.iterdir()) == [chain]


def test_the_recorded_command_repeats_the_fit(hamfit, chain):
    shutil.copy(chain, "-it's $HOME; a.csv")
    options = "--bonds alternating --max-bias 80 --skip-site 2 --order 4,3,2,1 --bias-unit mV"
    (first,) = hamfit("fit", *options.split(), "--json", "--", "-it's $HOME; a.csv").objects
    assert first["couplings_mev"][0] == first["couplings_mev"][2] != first["couplings_mev"][1]
    assert (first["unmeasured_sites"], max(first["bias_mv"]) <= 80) == ([2], True)
    (second,) = hamfit(*shlex.split(first["settings"]["command"])[1:], "--json").objects
    assert second["couplings_mev"] == first["couplings_mev"]


def test_several_paths_run_in_parallel_and_share_a_summary(hamfit, chain):
    Path("noise").mkdir()
    values = np.random.default_rng(0).normal(size=(4, 60))
    rows = (f"{site + 1},{bias},{value}" for (site, bias), value in np.ndenumerate(values))
    Path("noise/chain.csv").write_text("\n".join(["site,bias_meV,didv", *rows]))
    outcome = hamfit("fit", "chain.csv", "noise/chain.csv", "--out", "both", "--jobs", 2)
    assert outcome.status == 3
    assert [line.split()[1] for line in outcome.out.splitlines()] == ["status", "ok", "unreliable"]
    assert json.loads(Path("both/chain-2/result.json").read_text())["source"] == "noise/chain.csv"
    assert Path("both/chain/report.html").exists()
    assert len(Path("both/hamfit-summary.csv").read_text().splitlines()) == 3


def test_a_batch_ends_with_the_pooled_couplings(hamfit, chain):
    Path("again.csv").write_bytes(chain.read_bytes())
    assert "6 couplings of 2 chains" in hamfit("fit", chain, "again.csv", "--json", "--jobs", 1).err


def test_the_example_is_fitted(hamfit):
    assert hamfit("fit", "--example", "--json").objects[0]["status"] == "ok"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "--example"),
        ("chain.csv --bias-unit kV", "--bias-unit"),
        ("chain.csv --order 1,two", "--order"),
        ("chain.csv --positions 1:2,3", "--positions"),
        ("chain.csv --skip-site 9", "site 9"),
        ("chain.csv --temperature -1", "temperature"),
        ("chain.csv --out chain.csv", "is a file"),
    ],
)
def test_bad_usage_names_its_cause_and_leaves_no_folder(words, cause, hamfit, chain, tmp_path):
    outcome = hamfit("fit", *words.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert list(tmp_path.iterdir()) == [chain]


def test_the_model_file_is_read_with_the_data_and_not_by_the_worker(chain, tmp_path):
    model = tmp_path / "model.toml"
    model.write_text('J = "uniform"')
    analysis = SpinRecipe({"model": model}).analysis(Wording())
    data = pickle.loads(pickle.dumps(analysis.try_read([chain])))
    model.unlink()
    assert len(set(analysis.try_solve([chain], data)["J"].value)) == 1
