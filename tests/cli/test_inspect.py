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
