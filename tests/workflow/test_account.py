"""Every renderer shows the one account of the findings."""

import json
import pickle
import re
from dataclasses import dataclass, replace
from html import unescape
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.findings.section import Section, Table
from biarch.workflow.file_names import OF_UPDATE, files_of_fit
from tests.cli.running import biarch_here
from tests.helpers import hide, monthly

PANEL = monthly(hide(biarch.datasets.planted(16, 40, 3, 3, noise=0.05).values + 10, 0.05))
PANEL.iloc[3, 7] = -9999
GROUPS = dict(zip(PANEL.index, "ab" * 8, strict=True))
EVERYTHING = {"window": 5, "groups": GROUPS, "n_resamples": 4}


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture(scope="module")
def chosen():
    return biarch.analyse(PANEL, range(2, 5), range(2, 5), **EVERYTHING)


@pytest.fixture(scope="module")
def updated():
    return biarch.update(biarch.analyse(PANEL.iloc[:, :-2], 3, 3, **EVERYTHING), PANEL)


def test_each_finding_is_in_each_renderer(updated):
    found = updated.to_dict()
    shares = [*updated.stability.curve_recurrence, *updated.stability.time_recurrence]
    assert [row["recurrence"] for row in found["stability"]["recurrence"]] == shares
    expected = [
        updated.result.headline,
        found["verdict"],
        found["stability"]["verdict"],
        *found["changes"]["summary"],
        *updated.groups.verdicts,
        *updated.result.archetype_summary["built_from"],
    ]
    page = biarch.render_report(updated)
    for shown in (repr(updated), words(updated._repr_html_()), words(page)):
        assert [text for text in expected if text not in shown] == []


def test_the_report_of_an_analysis_is_the_one_that_it_writes(chosen, tmp_path):
    chosen.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert biarch.render_report(chosen, files=re.findall(r'href="\./([^"]*)"', page)) == page
    assert chosen.stability.meaning in words(page)
    assert chosen.choice.reason in words(biarch.render_report(chosen.choice))


def test_a_prompt_shows_what_the_command_prints(tmp_path):
    PANEL.to_csv(file := tmp_path / "panel.csv")
    done = biarch_here("fit", file, "-k3", "-c3", "--resamples=4", "--no-files")
    analysis = biarch.analyse(file, 3, 3, n_resamples=4)
    assert repr(analysis) + "\n" == "\n".join([*analysis.notes, done.stdout])


def test_the_files_are_just_those_that_were_checked_before_the_work(chosen, updated, tmp_path):
    for analysis, more in ((chosen, []), (updated, OF_UPDATE)):
        analysis.write(tmp_path)
        written = {path.name for path in tmp_path.glob("[a-z]*")}
        of_a_table = {"columns.csv"}
        assert written == {*files_of_fit(analysis.result.settings), *more} - of_a_table


def test_a_table_for_a_paper_has_the_name_and_the_numbers_of_its_file(chosen, tmp_path):
    chosen.write(tmp_path)
    for name, table in chosen.result.tables().items():
        written = pd.read_csv(tmp_path / f"{name}.csv", index_col=0)
        table = table.T if name == "archetypes" else table
        np.testing.assert_allclose(written.select_dtypes("number"), table.select_dtypes("number"))


def test_a_new_section_needs_no_change_in_any_renderer(chosen, tmp_path):
    scores = pd.DataFrame({"score": [0.25]}, pd.Index(["c7"], name="curve"))

    @dataclass
    class Scores(Section):
        key = "scores"

        def sentences(self):
            return ["One curve has a score."]

        def tables(self):
            return [Table(self.key, "The scores", scores)]

        def files(self):
            return {self.key: scores}

        def values(self):
            return {self.key: scores.reset_index()}

    analysis = replace(chosen)
    analysis._account.sections.append(Scores())
    analysis.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    for shown in (" ".join(repr(analysis).split()), words(analysis._repr_html_()), words(page)):
        assert "One curve has a score." in shown
        assert re.search("The scores curve score c7 0.25", shown)
    assert analysis.to_dict()["scores"] == [{"curve": "c7", "score": 0.25}]
    assert pd.read_csv(tmp_path / "scores.csv", index_col=0).equals(scores)


@pytest.mark.parametrize("worked_out", [False, True])
@pytest.mark.parametrize("source", ["table", "file", "array file"])
def test_an_analysis_can_be_pickled(tmp_path, source, worked_out):
    PANEL.to_csv(tmp_path / "panel.csv")
    np.save(tmp_path / "panel.npy", PANEL)
    given = {"table": PANEL, "file": tmp_path / "panel.csv", "array file": tmp_path / "panel.npy"}
    analysis = biarch.analyse(given[source], range(2, 4), 2, window=5, n_resamples=2)
    if worked_out:
        analysis.write(tmp_path / "out")
    copy = pickle.load(BytesIO(pickle.dumps(analysis)))
    assert json.dumps(copy.to_dict()) == json.dumps(analysis.to_dict())
    assert biarch.render_report(copy) == biarch.render_report(analysis)


def test_the_transforms_of_several_indicators_are_named():
    clean = PANEL.clip(lower=1)
    result = biarch.analyse(
        {"a": clean, "b": clean**2}, 2, 2, transforms={"b": ["log", "diff"]}
    ).result
    assert result.transforms == ("b=log", "b=diff:1")
    assert result.indicators["b"].transforms == ("log", "diff:1")


def test_a_result_has_no_public_member_that_the_reference_lacks(chosen):
    reference = (Path(__file__).parents[2] / "docs" / "reference.md").read_text()
    entry = reference.split("## `biarch.Result`")[1].split("\n## ")[0]
    public = [name for name in dir(chosen.result) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"`[\w., ]*\b{name}\b[\w, ]*`", entry)] == []
