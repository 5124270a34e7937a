"""The two terms that make a fit faithful: λ ‖X − αβX‖² and λ ‖X − Xθγ‖².

Each sees one side of the data only as a cloud of points, so any coordinates will do that keep the
distances. Where the targets are a sketch, the clouds are sketched too.
"""

import numpy as np

from biarch.solver.problem import NO_BASIS, Cloud, Problem
from biarch.solver.shrink import orthonormal
from biarch.solver.starts import squared_lengths

SAVING = 2  # a cloud is given new coordinates only if it then needs this many times fewer


def faithful(problem: Problem, faithfulness: float, times: Cloud | None = None) -> Problem:
    """The problem with both terms. The `times` are those of its own rows, unless they are given."""
    if not faithfulness:
        return problem
    targets = problem.targets
    n, m = problem.rows.shape
    has_own_targets = times is None
    if times is None:
        times = of_times(problem.rows, targets.row_weights, len(problem.allowed_columns))
    if len(targets.basis):
        curves = _curves_within(problem, targets.basis)
        times = _sketch_of_times(problem, times)
    elif has_own_targets and m > SAVING * n:
        curves = _curves_within(problem, problem.rows)
    else:
        curves = Cloud(problem.rows, problem.columns, targets.column_weights, np.zeros(n), NO_BASIS)
    return problem._replace(faithfulness=faithfulness, curves=curves, times=times)


def of_times(rows: np.ndarray, row_weights: np.ndarray, n_times: int) -> Cloud:
    """The times of these centred rows, in no more coordinates than there are times."""
    # The blocks of a row are further coordinates of the same times.
    by_axis = (rows * np.sqrt(row_weights)[:, None]).reshape(-1, n_times)
    if len(by_axis) > SAVING * n_times:
        squares, directions = np.linalg.eigh(by_axis.T @ by_axis)
        by_axis = (directions * np.sqrt(np.maximum(squares, 0))).T
    return _cloud(by_axis.T, noise=np.zeros(n_times))


def in_columns(problem: Problem, gradients: np.ndarray) -> np.ndarray:
    """Gradients in the coordinates of the curves, as gradients in their values."""
    axes = problem.curves.axes
    if len(axes):
        return gradients @ axes * problem.targets.column_weights
    return gradients


def _curves_within(problem: Problem, basis: np.ndarray) -> Cloud:
    weights = problem.targets.column_weights
    roots = np.sqrt(weights)
    span = orthonormal((basis * roots).T)
    axes = span.T / np.where(roots > 0, roots, 1)
    return _sketch(problem.rows * roots, span)._replace(axes=np.array(axes, order="C"))


def _sketch_of_times(problem: Problem, times: Cloud) -> Cloud:
    n_times = len(times.by_item)
    weighted_basis = problem.targets.basis * problem.targets.column_weights
    span = orthonormal(times.by_axis @ weighted_basis.reshape(-1, n_times).T)
    return _sketch(times.by_item, span)


def _sketch(points: np.ndarray, span: np.ndarray) -> Cloud:
    within = points @ span
    return _cloud(within, noise=np.maximum(squared_lengths(points) - squared_lengths(within), 0))


def _cloud(points: np.ndarray, noise: np.ndarray) -> Cloud:
    by_item = np.array(points, order="C")
    by_axis = np.array(points.T, order="C")
    return Cloud(by_item, by_axis, np.ones(len(by_axis)), noise, NO_BASIS)
