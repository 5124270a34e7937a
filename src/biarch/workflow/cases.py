"""The two built-in analyses."""

from dataclasses import replace

from biarch.analysis.regimes import regimes
from biarch.datasets import demo, paper
from biarch.io.reading import Legend
from biarch.io.sources.arrays import sha256_of
from biarch.model.result import Result
from biarch.workflow.analysing import Analysis, Section, analyse
from biarch.workflow.source import Source


def analyse_demo(seed: int) -> Analysis:
    notes = (
        "Year-on-year growth of employment, in per cent: 17 US industries, 1985-01 to 2019-09.",
        demo.CREDIT,
    )
    source = Source(
        demo.employment(),
        str(demo.FILE),
        notes,
        lambda: sha256_of(demo.FILE),
        legend=Legend(units={"": "% on a year before"}),
    )
    analysis = analyse(source, 3, 3, title="US employment growth by industry", random_state=seed)
    return replace(analysis, sections=(_slumps(analysis.result),))


def analyse_paper(file: str | None, seed: int) -> Analysis:
    source = Source.of(paper.load_paper_panel(file or paper.SOURCE))
    source = source._replace(
        notes=(*source.notes, "Source: Eurostat, irt_lt_mcby_m."),
        legend=Legend(units={"": "% a year"}),
    )
    analysis = analyse(
        source, 3, 3, title="European 10-year government bond yields", random_state=seed
    )
    return replace(analysis, sections=(_conclusions(analysis.result),))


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
