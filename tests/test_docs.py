"""The examples in the README and the docs run, and their links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import yields_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
YIELDS, HISTORY = "irt_lt_mcby_m.tsv", "jst_indicators.csv"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch, request):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if YIELDS in code:
            shutil.copyfile(yields_file(request.getfixturevalue("reference_data")), YIELDS)
        if HISTORY in code:
            shutil.copyfile(request.getfixturevalue("reference_data") / "macro" / HISTORY, HISTORY)
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^biarch (.*)", code, re.MULTILINE) if language == "sh" else []:
            done = biarch_here(*shlex.split(command, comments=True))
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_docstrings_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "reference.md").read_text().replace("\n```", "\n\n```")
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {"biarch": biarch}, "", None, 0)
    )
    assert outcome.attempted > 20
    assert not outcome.failed
