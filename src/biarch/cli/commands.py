"""The commands' arguments. Their work is imported only when one runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from biarch.cli import options as o

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
File = Annotated[str, typer.Argument(metavar="FILE", help="A table of curves, a .npy or Zarr array, or eurostat:CODE.")]


def _show_version(asked: bool) -> None:
    if asked:
        import biarch

        print(f"biarch {biarch.__version__}")
        raise typer.Exit


@app.callback()
def biarch(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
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
    even_grid: o.EvenGrid = False,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
    layout: o.Layout = None,
    header: o.Header = None,
    time: o.Time = None,
    value: o.Value = None,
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
    from biarch.cli.inputs import cluster, read_source, read_weights
    from biarch.cli.run import Plan, destination, parse_sizes, run

    inputs = [Path(file), *([weights] if weights else [])]
    name = Path(file.split(":")[-1].split("/")[0] if file.startswith("eurostat:") else file).name.split(".")[0]
    folder = destination(out, name, no_files or (json and out is None), inputs)
    ks, cs = parse_sizes("-k", k), None if c == "0" else parse_sizes("-c", c)
    with cluster(scheduler):
        source = read_source(file, context.params, on_dask=scheduler is not None)
        preparation = {
            "grid": "even" if even_grid else None,
            "sample_weight": weights and read_weights(weights, source.table),
            "smoothing": smooth,
            "transforms": transforms or (),
        }
        run(source, Plan(ks, cs, seed, archetypoids, resamples, resample, jobs, preparation), folder, json)


@app.command()
def apply(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.biarch, or the folder that holds it.")],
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
    """Place new curves among a model's archetypes, and new times among its regimes."""
    from biarch.cli.placing import place_file

    place_file(model, file, context.params, out, json)


@app.command()
def demo(out: o.Out = None, no_files: o.NoFiles = False, json: o.Json = False, seed: o.Seed = 0) -> None:
    """Analyse US employment growth in 17 industries, offline."""
    from biarch.cli.cases import run_demo
    from biarch.cli.run import destination

    run_demo(seed, destination(out, "demo", no_files or (json and out is None), []), json)


@app.command()
def paper(
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="Eurostat's irt_lt_mcby_m (default: download it).")
    ] = None,
    out: o.Out = None,
    no_files: o.NoFiles = False,
    json: o.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Reproduce the bond-yield analysis of Alcacer, Benítez, Bolós and Epifanio (2026)."""
    from biarch.cli.cases import run_paper
    from biarch.cli.run import destination

    inputs = [Path(source)] if source else []
    run_paper(source, seed, destination(out, "paper", no_files or (json and out is None), inputs), json)
