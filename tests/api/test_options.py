import inspect
import subprocess
import sys

import pytest

import hamfit as hf
from benchmarks import list_options
from hamfit.api.options import (
    GROUPS,
    densities,
    planning,
    reading,
    regimes,
    simulating,
    spin_fit,
    wording,
)
from hamfit.api.potentials import fit_potential
from hamfit.api.spin_settings import SpinSettings
from hamfit.core.checks import Check
from hamfit.core.options import Option
from hamfit.particles.regimes.kinds import REGIMES

CALLS = [
    (reading.READING, "fit", hf.read),
    (spin_fit.FIT, "compare", SpinSettings),
    (spin_fit.FIT, "fit", hf.fit),
    (regimes.IMAGING, "potential", hf.fit),
    (spin_fit.FIT, "compare", hf.compare),
    (spin_fit.FIT, "joint", hf.fit_jointly),
    (planning.LIMITS, "plan", hf.plan),
    (simulating.INSTRUMENT, "simulate", hf.STM),
    (simulating.SOLVING, "simulate", hf.simulate),
    (densities.READING, "potential", hf.read_density),
    (densities.CAMERA, "potential", hf.read_density),
    (regimes.PARTICLE, "potential", hf.Particle),
    (regimes.IMAGING, "potential", fit_potential),
]
FLAGS = wording({"max_bias": "--max-bias", "regime": "--regime"})


@pytest.mark.parametrize(("group", "verb", "function"), CALLS)
def test_each_option_is_a_keyword_with_the_same_default(group, verb, function):
    keywords = inspect.signature(function).parameters
    for option in group.taken_by(verb):
        assert option.name in keywords
        assert option.default is None or option.default == keywords[option.name].default


@pytest.mark.parametrize("verb", sorted({verb for group in GROUPS for verb in group.verbs}))
def test_no_command_has_a_name_or_flag_twice(verb):
    options = [option for group in GROUPS for option in group.taken_by(verb)]
    assert len({x.name for x in options}) == len({x.flag for x in options}) == len(options)


def test_the_declarations_load_no_numerical_library():
    script = "import sys, hamfit.api.options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(("text", "value"), [("4,5", 4.5), ("0,125", 0.125), (" 1e3 ", 1000)])
def test_numbers_as_typed(text, value):
    assert Option("atoms", float, "Atoms", "").parse(text) == value


@pytest.mark.parametrize("text", ["29,000", "nan", "inf", "many"])
def test_a_doubtful_number_is_refused(text):
    with pytest.raises(hf.HamfitError, match="`atoms` takes a number"):
        Option("atoms", float, "Atoms", "").parse(text)


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        ("Raise `max_bias`. Pass `regime=fermi`.", "Raise --max-bias. Pass --regime fermi."),
        ("Site 2 is at 0.5 nm. Try `order=2,1`. Or measure.", "Site 2 is at 0.5 nm. Or measure."),
        ("`order` is wrong.", "order is wrong."),
        ("Write `J2 = 0` or `other`.", "Write `J2 = 0` or `other`."),
        ("The file's column '`order`. A' is `max_bias`'s.", None),
        ("a `order`. b.csv ends early. Raise `max_bias`.", None),
    ],
)
def test_marks_are_worded_and_the_users_text_is_not(message, worded):
    worded = worded or message.replace("`max_bias`", "--max-bias")
    assert FLAGS.sparing(["data/a `order`. b.csv"]).text(message) == worded


def test_all_of_a_results_prose_is_worded():
    text = "Raise `max_bias`."
    check = Check("window", 2, 1, False, text, text, {"max_bias": 80})
    result = hf.Result(status="ok", message=text, warnings=(text,), checks=(check,), source=text)
    worded = FLAGS.record(result)
    assert {worded.message, *worded.warnings, worded.checks[0].advice} == {"Raise --max-bias."}
    assert worded.source == result.message == text


def test_each_regimes_options_are_keywords_of_its_class():
    for option in regimes.REGIME.options:
        keyword = "count" if option.name == "electrons" else option.name
        for regime in option.only_with["regime"]:
            assert keyword in inspect.signature(REGIMES[regime]).parameters


def test_the_manual_lists_the_options_as_declared():
    assert list_options.PAGE.read_text("utf-8") == list_options.page(), list_options.__doc__
