"""The commands' arguments. Their work is imported only when one runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from biarch.cli import options as o
from biarch.cli.inputs import (
    cluster,
    destination,
    name_of,
    pairs,
    parse_sizes,
    parse_transforms,
    parse_weights,
    paths,
    reader_options,
)
from biarch.workflow.files import files_of_fit

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A table of curves, a .npy or Zarr array, or eurostat:CODE."
    ),
]


Model = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model.biarch, or the folder that holds it.")
]


def _show_version(asked: bool) -> None:
    if asked:
        import biarch

        print(f"biarch {biarch.__version__}")
        raise typer.Exit


@app.callback()
def biarch(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the extreme curves and the extreme moments of a panel, and describe the rest as their mixtures."""


@app.command()
def fit(
    context: typer.Context,
    file: File,
    k: o.K = None,
    c: o.C = None,
    archetypoids: o.Archetypoids = None,
    names: o.Names = None,
    effort: o.Effort = 1,
    seed: o.Seed = 0,
    resamples: o.Resamples = None,
    resample: o.Resample = "curves",
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    start: o.Start = None,
    end: o.End = None,
    only: o.Only = None,
    drop: o.Drop = None,
    where: o.Where = None,
    transforms: o.Transforms = None,
    smooth: o.Smooth = None,
    weights: o.Weights = None,
    indicator_weights: o.IndicatorWeights = None,
    even_grid: o.EvenGrid = False,
    as_is: o.AsIs = False,
    robust: o.Robust = False,
    min_coverage: o.MinCoverage = 0,
    exclude: o.Exclude = None,
    window: o.Window = None,
    groups: o.Groups = None,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
    layout: o.Layout = None,
    header: o.Header = None,
    time: o.Time = None,
    value: o.Value = None,
    indicator: o.Indicator = None,
    label: o.Label = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    dayfirst: o.Dayfirst = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    table: o.Table = None,
    time_format: o.TimeFormat = None,
) -> None:
    """Fit a panel, and write its tables, report and model to --out (default: biarch-NAME)."""
    from biarch.workflow.source import read_source, read_weights

    inputs, ks, cs = paths(file, weights, groups), parse_sizes("-k", k), parse_sizes("-c", c)
    choosing, name = any(sizes is None or len(sizes) > 1 for sizes in (ks, cs)), name_of(file)
    files = files_of_fit(c != "0", choosing, resamples != 0, bool(window), bool(groups))
    folder, new_names = (
        destination(context.params, name, files, inputs),
        dict(pairs("--name", "OLD=NEW", names or ())),
    )
    with cluster(scheduler):
        source = read_source(file, scheduler is not None, **reader_options(context.params))
        # The solver is loaded, and perhaps compiled, only once the input has been read.
        from biarch.cli.summary import deliver
        from biarch.workflow.analysing import analyse

        analysis = analyse(
            source,
            ks,
            cs,
            names=new_names,
            as_is=as_is,
            robust=robust,
            min_coverage=min_coverage,
            transforms=parse_transforms(transforms, source.table),
            indicator_weights=parse_weights(indicator_weights),
            smoothing=smooth,
            grid="even" if even_grid else None,
            exclude=exclude,
            window=window,
            groups=groups,
            sample_weight=weights and read_weights(weights, source.table),
            archetypoids=archetypoids,
            effort=effort,
            n_resamples=resamples,
            resample=resample,
            random_state=seed,
            n_jobs=jobs,
        )
        deliver(analysis, folder, json, inputs)


@app.command()
def apply(
    context: typer.Context,
    model: Model,
    file: File,
    start: o.Start = None,
    end: o.End = None,
    only: o.Only = None,
    drop: o.Drop = None,
    where: o.Where = None,
    out: o.Out = None,
    json: o.Json = False,
    layout: o.Layout = None,
    header: o.Header = None,
    time: o.Time = None,
    value: o.Value = None,
    indicator: o.Indicator = None,
    label: o.Label = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    dayfirst: o.Dayfirst = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    table: o.Table = None,
    time_format: o.TimeFormat = None,
) -> None:
    """Place a table's curves among a model's archetypes, and its times among its regimes."""
    from biarch.cli.summary import show_applied
    from biarch.workflow.applying import apply_to_file

    show_applied(apply_to_file(model, file, out, **reader_options(context.params)), json)


@app.command()
def update(
    context: typer.Context,
    model: Model,
    file: File,
    start: o.Start = None,
    end: o.End = None,
    only: o.Only = None,
    drop: o.Drop = None,
    where: o.Where = None,
    weights: o.Weights = None,
    window: o.Window = None,
    groups: o.Groups = None,
    resamples: o.Resamples = None,
    jobs: o.Jobs = None,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
) -> None:
    """Refit a newer file as a model was fitted, keep its archetypes' names, and say what changed."""
    from biarch.cli.summary import deliver
    from biarch.model.file import load_model
    from biarch.workflow import updating
    from biarch.workflow.source import model_file, read_as_before, read_weights

    old, inputs = load_model(model_file(model)), paths(file, weights, groups)
    # The old model is replaced only if --out says so.
    inputs += [] if out else [model_file(model)]
    files = files_of_fit(
        bool(old.c), False, resamples != 0, bool(window), bool(groups), update=True
    )
    folder = destination(context.params, f"{name_of(file)}-updated", files, inputs)
    source = read_as_before(file, old.settings.reading, **reader_options(context.params))
    options = {"sample_weight": read_weights(weights, source.table)} if weights else {}
    analysis = updating.update(
        old, source, window=window, groups=groups, n_resamples=resamples, n_jobs=jobs, **options
    )
    deliver(analysis, folder, json, inputs)


@app.command()
def demo(
    context: typer.Context,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Analyse US employment growth in 17 industries, offline."""
    folder = destination(context.params, "demo", files_of_fit(True, False, True), [])
    from biarch.cli.summary import deliver
    from biarch.workflow.cases import analyse_demo

    deliver(analyse_demo(seed), folder, json, [])


@app.command()
def paper(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Eurostat's irt_lt_mcby_m (default: download it)."),
    ] = None,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Reproduce the bond-yield analysis of Alcacer, Benítez, Bolós and Epifanio (2026)."""
    inputs = [Path(source)] if source else []
    folder = destination(context.params, "paper", files_of_fit(True, False, True), inputs)
    from biarch.cli.summary import deliver
    from biarch.workflow.cases import analyse_paper

    deliver(analyse_paper(source, seed), folder, json, inputs)
