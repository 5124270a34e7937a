"""The two built-in analyses."""

from pathlib import Path

from biarch.analysis.regimes import regimes
from biarch.cli.inputs import Source
from biarch.cli.run import Plan, Section, run
from biarch.datasets import demo, paper
from biarch.io.sources.arrays import sha256_of
from biarch.model.result import Result

THREE = range(3, 4)


def run_demo(seed: int, folder: Path | None, as_json: bool) -> None:
    notes = (
        "Year-on-year growth of employment, in per cent: 17 US industries, 1985-01 to 2019-09.",
        demo.CREDIT,
    )
    source = Source(demo.employment(), demo.FILE.name, notes, lambda: sha256_of(demo.FILE))
    run(source, Plan(THREE, THREE, seed, title="US employment growth by industry"), folder, as_json, _slumps)


def run_paper(file: str | None, seed: int, folder: Path | None, as_json: bool) -> None:
    source = Source.of(paper.load_paper_panel(file or paper.SOURCE))
    source = source._replace(notes=(*source.notes, "Source: Eurostat, irt_lt_mcby_m."))
    run(
        source,
        Plan(THREE, THREE, seed, title="European 10-year government bond yields"),
        folder,
        as_json,
        _conclusions,
    )


def _slumps(result: Result) -> Section:
    slump = result.time_archetypes[result.time_profiles.mean(axis=1).argmin()]
    spells = regimes(result)
    return Section(
        "The slump spells beside the recessions",
        demo.beside_recessions(spells[spells["archetype"] == slump]),
        f"The slump is the time archetype with the lowest mean growth, {slump}. The fit knows nothing of the "
        "NBER's dates. Its spells come late: a year-on-year rate compares with twelve months before, and "
        "employment itself follows output. They describe a recession; they do not give early warning of one.",
    )


def _conclusions(result: Result) -> Section:
    return Section(
        "Beside the paper's conclusions",
        paper.beside_conclusions(result),
        "Alcacer, Benítez, Bolós and Epifanio (2026), arXiv:2606.15881. The comparison is with the paper's "
        "conclusions, not with its tables.",
    )
