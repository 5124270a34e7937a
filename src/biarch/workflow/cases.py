"""The two built-in analyses."""

from dataclasses import replace

from biarch.analysis.episodes import lows_and_highs
from biarch.datasets import demo, paper
from biarch.deferred import Deferred
from biarch.findings.section import Table
from biarch.io.assembly.legend import Legend
from biarch.io.sources.array_files import sha256_of
from biarch.model.result import Result
from biarch.panel.indicators import UNNAMED
from biarch.specification.settings import Specification
from biarch.workflow.analysing import run
from biarch.workflow.outcome import Analysis
from biarch.workflow.provenance import Source

DEMO = Specification(k=(3,), c=(3,), title="US employment growth by industry")
PAPER = Specification(
    k=(3,), c=(3,), faithfulness=0.0, title="European 10-year government bond yields"
)


def analyse_demo(seed: int) -> Analysis:
    content = (
        "Year-on-year growth of employment, in per cent: 17 US industries, 1985-01 to 2019-09."
    )
    source = Source(
        demo.employment(),
        name=str(demo.FILE),
        notes=(content, demo.CREDIT),
        sha256=Deferred(sha256_of, demo.FILE),
        legend=Legend(units={UNNAMED: "% on a year before"}),
    )
    analysis = run(source, DEMO.with_options(random_state=seed))
    return replace(analysis, _extra=(_slumps(analysis.result),))


def analyse_paper(file: str | None, seed: int) -> Analysis:
    source = Source.of(paper.load_paper_panel(file or paper.SOURCE))
    source = replace(
        source,
        notes=(*source.notes, "Source: Eurostat, irt_lt_mcby_m."),
        legend=Legend(units={UNNAMED: "% a year"}),
    )
    analysis = run(source, PAPER.with_options(random_state=seed))
    return replace(analysis, _extra=(_conclusions(analysis.result),))


def _slumps(result: Result) -> Table:
    return Table(
        "slumps",
        "The lows beside the recessions",
        demo.beside_recessions(lows_and_highs(result).query("kind == 'low'")),
        "The fit knows nothing of the NBER's dates. Its lows come late: a year-on-year rate "
        "compares with twelve months before, and employment itself follows output. They describe "
        "a recession; they do not give early warning of one.",
    )


def _conclusions(result: Result) -> Table:
    return Table(
        "conclusions",
        "Beside the paper's conclusions",
        paper.beside_conclusions(result),
        "Alcacer, Benítez, Bolós and Epifanio (2026), arXiv:2606.15881. The comparison is with "
        "the paper's conclusions, not with its tables.",
    )
