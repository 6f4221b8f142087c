"""Every table of measured figures belongs to a study of the benchmark command."""

import re
from importlib import import_module

import pytest

from benchmarks.tables import PAGES, markdown, marked_studies, replace_table


@pytest.mark.parametrize("study", marked_studies())
def test_a_marked_table_names_a_function_and_is_filled(study):
    topic, name = study.split(".")
    assert callable(getattr(import_module(f"benchmarks.{topic}"), name))
    assert f"<!-- {study} -->\n\n|" in marked_studies()[study].read_text("utf-8")


@pytest.mark.parametrize("page", sorted(PAGES.glob("*.md")), ids=lambda page: page.name)
def test_no_table_is_written_by_hand(page):
    above_tables = re.findall(r"^(.*)\n\n\|", page.read_text("utf-8"), re.MULTILINE)
    assert all(line.startswith("<!--") for line in above_tables)


def test_writing_replaces_one_table_and_leaves_the_rest(tmp_path):
    page, other = tmp_path / "page.md", "Text.\n\n<!-- a.second -->\n\n| kept |\n"
    page.write_text(f"<!-- a.first -->\n\n| old |\n| --- |\n\n{other}")
    replace_table(page, "a.first", markdown([{"x": 1}, {"x": 2, "y": 3}]))
    table = "| x | y |\n| --- | --- |\n| 1 |  |\n| 2 | 3 |\n"
    assert page.read_text() == f"<!-- a.first -->\n\n{table}\n{other}"
