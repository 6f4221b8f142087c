import shutil
from pathlib import Path

import numpy as np


def test_json_holds_what_the_file_holds(hamfit, chain):
    (read,) = hamfit("inspect", chain, "--json").objects
    _, bias, didv = np.loadtxt(chain, delimiter=",", skiprows=1).T
    assert read["channel"] == "didv"
    np.testing.assert_allclose(read["bias_mv"], bias[:120])
    np.testing.assert_allclose(np.ravel(read["data"]), didv)


def test_its_folder_does_not_stand_in_the_way_of_the_fit(hamfit, chain):
    outcome = hamfit("inspect", chain)
    assert outcome.status == 0
    assert "4 sites, 120 points" in outcome.out
    assert Path("chain-hamfit-inspect/maps.png").exists()
    assert not Path("chain-hamfit").exists()


def test_control_codes_in_a_name_do_not_reach_the_terminal(hamfit, chain):
    shutil.copy(chain, "\x1b[2J.csv")
    outcome = hamfit("inspect", "\x1b[2J.csv", "\x1b[2Jabsent.csv", "--jobs", 1)
    assert "?[2J.csv" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err


def test_a_folder_of_several_fields_is_described(hamfit, tmp_path):
    for tesla, sites in ((0, 2), (5, 3)):
        for site in range(1, sites + 1):
            rows = "".join(f"{bias},{site + tesla + bias**2}\n" for bias in range(20))
            (tmp_path / f"site{site}_{tesla}T.csv").write_text(f"bias_mV,didv\n{rows}")
    (found,) = hamfit("inspect", ".", "--json").objects
    assert (found["status"], len(found["data"])) == ("ok", 2)
    assert "Shown is 0 T: 2 sites" in found["message"]
    assert "At 5 T: 3 sites" in found["message"]


def test_advice_can_be_typed_as_it_stands(hamfit, tmp_path):
    rows = "".join(f"{bias},{bias}\n" for bias in range(-20, 21))
    (tmp_path / "odd.csv").write_text(f"bias_mV,Input 3 (A)\n{rows}")
    assert "--channel 'Input 3 (A)'" in hamfit("inspect", "odd.csv", "--json").err
    (tmp_path / "orbital.cube").write_text("cube")
    assert "with hamfit potential." in hamfit("inspect", "orbital.cube").err


def test_a_field_that_stands_only_in_the_name_is_pointed_out(hamfit, chain):
    chain.rename("chain_5T.csv")
    (found,) = hamfit("inspect", "chain_5T.csv", "--json").objects
    assert found["reading"]["field_t"] is None
    assert "speaks of 5 T" in found["warnings"][0]
