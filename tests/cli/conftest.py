import json
from dataclasses import dataclass

import pytest

from hamfit.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]


@pytest.fixture
def hamfit(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def chain(hamfit, tmp_path):
    options = "--couplings 36,41,38 --temperature 4.5 --width 1 --noise 0.001 --points 120"
    assert hamfit("simulate", *options.split(), "--out", "chain.csv").status == 0
    return tmp_path / "chain.csv"
