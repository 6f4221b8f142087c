import doctest
import re
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from benchmarks import list_checks

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    x
    for x in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(x.read_text())
]
EXAMPLES = [x for x in sorted(ROOT.glob("src/**/*.py")) if ">>> " in x.read_text("utf-8")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(BLOCK.findall(page.read_text())), str(page), "exec"), {})


def test_the_notebook_shows_its_results_as_html(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [x.data["text/html"] for x in outputs if "text/html" in x.get("data", {})]
    assert len(pages) == 2
    assert all("data:image/png" in page for page in pages)


def test_the_list_of_checks_is_current():
    assert list_checks.PAGE.read_text("utf-8") == list_checks.page()


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_docstring_examples_hold(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
    assert not doctest.testmod(import_module(name)).failed


def test_the_readme_has_the_figures_of_the_manual():
    from benchmarks import readme

    assert readme.headlines() in readme.README.read_text("utf-8"), "python -m benchmarks.readme"
