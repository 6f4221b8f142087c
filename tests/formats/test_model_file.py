import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.model.unknowns import Unknowns


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (path := tmp_path / "model.toml").write_bytes(text.encode(encoding))
        return hf.read_model(path, **options)

    return read


def test_parameters_are_fixed_free_shared_or_periodic(read):
    model = read("""
        n_sites = 5
        spin = [1, "3/2", 1, 1.5, 1]
        field = [0, 1, 2]
        J = { period = 2, start = [20, -40] }
        J2 = "shared"
        delta = 0.9
        D = [0.5, "free", "free", { name = "end", start = -1 }, "end"]
    """)
    assert model.spins == (1, 1.5, 1, 1.5, 1)
    assert model.field_vector.tolist() == [0, 1, 2]
    assert model.entries["delta"] == [0.9] * 4
    assert [(x.name, x.indices, x.start) for x in Unknowns(model).each] == [
        ("J", (0, 2), 20),
        ("J", (1, 3), -40),
        ("J2", (0, 1, 2), None),
        ("D", (1,), None),
        ("D", (2,), None),
        ("D", (3, 4), -1),
    ]


@pytest.mark.parametrize(
    ("text", "n_sites"),
    [
        ("n_sites = 3", 3),
        ("J = [1, 2, 3]", 4),
        ("J = [1, 2, 3]\nring = true", 3),
        ("bonds = [[1, 2], [1, 5]]", 5),
        ("spin = [1, 0.5]", 2),
        ("spin = 2\nD = [1, 2]", 2),
        ("J = { start = [30, 40] }", 3),
        ("spin = 1", 9),
    ],
)
def test_the_size_comes_from_the_file_or_else_from_the_data(read, text, n_sites):
    assert read(text, n_sites=9).n_sites == n_sites


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    model = read("# Fe, 5 µV\r\nn_sites = 1\r\nspin = 2\r\nD = −1.55\r\n", encoding)
    assert model.entries["D"] == [-1.55]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("j2 = 3", "'j2' is not known. Did you mean J2?"),
        ("[chain]\nJ = 3", "Remove the line .chain."),
        ("J2 = free", "J2 = free"),
        ("J2 = [1,", "J2 = \\[1,"),
        ('J = "38 meV"', "J is '38 meV'"),
        ('J = [1, "2", 3]', "J holds '2'"),
        ("J = [1, 2]", "J has 2 values"),
        ("J = [1, [2, 3], 4]", "J holds"),
        ("J = true", "J holds True"),
        ("J = nan", "J holds nan"),
        ("J = { peroid = 2 }", "In J, the key 'peroid'"),
        ("J = { period = 0 }", "J.period"),
        ('J = { start = "x" }', "J.start"),
        ("J = { start = 0 }", "J cannot start"),
        ("J = { period = 2, start = [1, 2, 3] }", "J has 3 starting"),
        ('J = [{ name = "a", start = 1 }, { name = "a", start = 2 }, 3]', "J gives 'a' two"),
        ("spin = 0.7", "spin is 0.7"),
        ('spin = "half"', "spin holds"),
        ('ring = "yes"', "ring is 'yes'"),
        ("bonds = [[1, 7]]", "bonds holds"),
        ("bonds = [1, 2]", "bonds holds"),
        ('bonds = [[1, "2"]]', "bonds holds"),
        ('field = "free"', "field holds"),
        ("field = [1, 2]", "field has 2"),
        ("field = { z = 2 }", "field holds"),
        ("D = 2020-01-01", "D holds"),
        ("ring = true\nJ3 = 1", "J3 is set"),
    ],
)
def test_a_mistake_names_its_key(read, line, words):
    with pytest.raises(hf.HamfitError, match=rf"model\.toml.*{words}"):
        read(f"n_sites = 4\n{line}\n")


@pytest.mark.parametrize("text", ["n_sites = 2.5", "n_sites = true", "n_sites = 500"])
def test_a_wrong_size_is_named(read, text):
    with pytest.raises(hf.HamfitError, match="n_sites"):
        read(text)


def test_a_term_written_out_as_zero_stays_stated(tmp_path):
    path = tmp_path / "model.toml"
    path.write_text("n_sites = 5\nJ2 = 0\n")
    model = hf.read_model(path)
    unknowns = Unknowns(model)
    derived = [model.replace(field=1), unknowns.part([1, 2, 3], 0).model]
    for each in [model, *derived, unknowns.fixed_at(np.ones(4))]:
        assert each.states("J2")
        assert not each.states("J3")
        assert each.J3 == 0


def test_a_file_with_no_size_waits_for_the_data(read):
    ring = read('ring = true\nJ = "uniform"').replace(field=2)
    assert (ring.sized(6).n_sites, ring.sized(6).shape) == (6, "ring")
    assert read('spin = 0.5\ng = "free"').sized(1).n_sites == 1
    assert read('spin = "free"\nJ = "free"').sized(1).n_sites == 2
    with pytest.raises(hf.HamfitError, match="n_sites is missing"):
        read("J = 3").hamiltonian()
