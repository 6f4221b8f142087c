import json


def test_from_a_result(hamfit, chain, tmp_path):
    (fit := tmp_path / "x-hamfit").mkdir()
    (fit / "result.json").write_text(hamfit("fit", chain, "--max-bias", 55, "--json").out)
    hamfit("plan", fit / "result.json", "--max-field", 0)
    plan = json.loads((tmp_path / "x-hamfit-plan" / "result.json").read_text())
    best = plan["proposals"][0]
    assert (best["field_t"], best["sites"]) == (0, [1, 2, 3, 4])
    assert best["max_bias_mv"] > 55


def test_from_a_model(hamfit, tmp_path):
    (tmp_path / "pair.toml").write_text("n_sites = 2\nJ = 14")
    assert "--noise" in hamfit("plan", "--model", "pair.toml").err
    done = hamfit(
        "plan", "--model", "pair.toml", "--noise", 0.003, "--width", 1, "--points", 61, "--json"
    )
    assert done.objects[0]["proposals"][0]["expected_errors"]["J"] < 0.5
